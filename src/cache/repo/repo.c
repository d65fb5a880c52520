#include "repo.h"

#include "cache/format/fields.h"
#include "cache/storage/folder.h"
#include "cache/storage/remote.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "index.h"

#define DEFAULT_SIZE_LIMIT "20G"
/* Each worker holds a frame or two, and this many keep within 400 MiB. */
#define MOST_WORKERS 24
#define WORKERS_FOR_LATENCY 10

#define USAGE_MAGIC "cudaenvU"
#define USAGE_FORMAT 1
#define BLOCK_SIZE (4 * CE_KIB)
#define USAGE_FILE_LIMIT (64 * CE_KIB)
/* Files that something else has added or deleted are noticed after this long. */
#define USAGE_LIFETIME (86400 * CE_SECOND)

struct folders {
    const char *own;
    /* When this user cannot write the local cache of CUDAENV_HOME, that one is here and `own` is
     * the user's. Otherwise this is NULL. */
    const char *read_only;
    bool personal; /* `own` is in the user's cache folder, and nobody chose it. */
};

/* A folder that does not exist yet can be written if it can be created. */
static bool can_write(struct ce_arena *arena, const char *folder)
{
    for (const char *child = ""; ce_type_of(folder) == CE_ABSENT && !ce_equal(folder, child);) {
        child = folder;
        folder = ce_path_parent(arena, folder);
    }
    return ce_os_can_write(folder);
}

/* Gives absolute paths, and creates nothing. */
static bool find_folders(const struct ce_context *context, struct folders *folders,
                         struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *chosen = ce_os_variable("CUDAENV_CACHE_DIR"), *users = ce_os_cache_folder(arena);
    *folders = (struct folders){.own = ce_path_join(arena, context->home, "cache")};
    if (chosen)
        return ce_typed_path(arena, chosen, &folders->own, err) ||
               ce_wrap(err, "CUDAENV_CACHE_DIR");
    if (!users)
        return true;
    if (ce_os_variable("CUDAENV_HOME")) {
        if (can_write(arena, folders->own))
            return true;
        /* Looking at "." inside it also shows that this user may enter it. */
        if (ce_type_of(ce_path_join(arena, folders->own, ".")) == CE_FOLDER)
            folders->read_only = folders->own;
    }
    folders->personal = true;
    return ce_absolute_path(arena, ce_path_join(arena, users, "cudaenv"), &folders->own, err);
}

/* Closes a personal folder to other users, with all that it holds, unless its mode shows that it is
 * shared on purpose. With `create`, it makes an absent one.
 *
 * A umask of 002 lets the group write without anyone meaning it, so there it takes setgid too.
 * A link leads to a folder that somebody chose. */
static void guard_folder(const struct folders *folders, bool create)
{
    struct ce_error ignored;
    struct ce_stat stat;
    if (!folders->personal || !ce_os_stat(folders->own, &stat, &ignored))
        return;
    bool shared = (stat.mode & 02020) == 02020 || stat.mode & 0002;
    if (stat.type == CE_ABSENT ? create && ce_make_folders(folders->own, &ignored)
                               : stat.type == CE_FOLDER && stat.mode & 0077 && !shared)
        ce_os_set_mode(folders->own, stat.type == CE_ABSENT ? 0700 : stat.mode & ~0077u, &ignored);
}

bool ce_cache_folder(const struct ce_context *context, const char **folder, struct ce_error *err)
{
    struct folders folders;
    bool ok = find_folders(context, &folders, err);
    *folder = folders.own;
    return ok;
}

bool ce_cache_create_file(const char *folder, const char *path, struct ce_file *file,
                          struct ce_error *err)
{
    return ce_local_create_file(folder, path, file, err);
}

static void attach(struct ce_cache *cache, const char *folder, struct ce_storage *storage)
{
    cache->folder = folder;
    cache->storage = storage;
    cache->ahead = ce_ahead_new(cache->arena, storage);
    cache->marks =
        storage->keeps_only_entries ? ce_folder_storage(cache->context, folder, false) : storage;
    cache->index = ce_index_new(cache->context, cache->root, folder);
}

static bool open_remote(struct ce_cache *local, const char *address, struct ce_cache **opened,
                        struct ce_error *err)
{
    struct ce_arena *arena = local->arena;
    struct ce_remote remote;
    if (!ce_remote_open(local->context, address, &remote, err))
        return false;
    if (remote.uses_network && local->context->offline) {
        ce_log(local->context, CE_NOTICE, "--offline leaves only the local cache");
        remote.storage->close(remote.storage);
        *opened = local;
        return true;
    }
    struct ce_cache *cache = *opened = CE_NEW(arena, struct ce_cache, 1);
    *cache = *local;
    cache->remote = true;
    cache->remote_id = ce_text_digest(arena, remote.name, 16);
    cache->fallback = NULL;
    cache->local = local;
    local->read_only = false;
    attach(cache, ce_cache_path(local, ce_path_join(arena, "remotes", cache->remote_id)),
           remote.storage);
    return true;
}

bool ce_cache_open(const struct ce_context *context, const char *remote, bool read_only,
                   struct ce_cache **opened, struct ce_error *err)
{
    struct ce_cache *cache = CE_NEW(context->arena, struct ce_cache, 1);
    const char *limit = ce_os_variable("CUDAENV_CACHE_MAX_SIZE");
    struct folders folders;
    *cache = (struct ce_cache){
        .context = context, .arena = context->arena, .remote_id = "", .read_only = read_only};
    if (!ce_parse_size(limit ? limit : DEFAULT_SIZE_LIMIT, &cache->size_limit))
        return ce_fail(err, CE_USAGE, "CUDAENV_CACHE_MAX_SIZE must be a size such as 20G, not '%s'",
                       limit);
    if (!ce_trust_load(context->arena, &cache->trust, err) || !find_folders(context, &folders, err))
        return false;
    cache->root = folders.own;
    guard_folder(&folders, !read_only || remote);
    if (folders.read_only)
        cache->fallback = ce_folder_storage(context, folders.read_only, true);
    attach(cache, cache->root, ce_folder_storage(context, cache->root, false));
    if (remote)
        return open_remote(cache, remote, opened, err);
    *opened = cache;
    return true;
}

void ce_cache_close(struct ce_cache *cache)
{
    if (!cache)
        return;
    ce_cache_close(cache->local);
    ce_index_close(cache->index);
    if (cache->storage->close)
        cache->storage->close(cache->storage);
}

bool ce_cache_has_remote_index(const struct ce_cache *cache)
{
    return cache->remote && !cache->storage->keeps_only_entries;
}

bool ce_cache_is_remote(const struct ce_cache *cache)
{
    return cache->remote;
}

struct ce_cache *ce_cache_view(struct ce_cache *cache, const struct ce_cache_paths *where)
{
    if (!where->no_local_copy)
        return cache;
    struct ce_cache *view = CE_NEW(cache->arena, struct ce_cache, 1);
    *view = *cache;
    view->local = NULL;
    return view;
}

const char *ce_cache_path(const struct ce_cache *cache, const char *name)
{
    return ce_path_join(cache->arena, cache->root, name);
}

static void remove_drafts(const struct ce_cache *cache)
{
    struct ce_storage *folder = ce_folder_storage(cache->context, cache->root, false);
    struct ce_objects drafts = {0};
    struct ce_error ignored;
    bool ours;
    folder->list(folder, CE_DRAFTS, "", &drafts, &ignored);
    CE_EACH (draft, &drafts)
        if (ce_object_check_owner(folder, CE_DRAFTS, draft, &ours, &ignored) && ours)
            folder->remove(folder, ce_object_name(cache->arena, CE_DRAFTS, draft->name), &ignored);
}

bool ce_cache_enter(struct ce_cache *cache, bool exclusive, struct ce_lock *lock,
                    struct ce_error *err)
{
    const char *path = ce_cache_path(cache, "locks/store");
    /* With nobody else at work, any drafts are those of a process that was killed. */
    if (ce_lock_try(path, lock))
        remove_drafts(cache);
    ce_lock_release(lock);
    unsigned flags = CE_LOCK_OPTIONAL | (exclusive ? CE_LOCK_EXCLUSIVE : CE_LOCK_SHARED);
    const char *what = exclusive ? "running saves and restores" : "the cache's gc";
    /* Beside a remote, the lock only guards copies, which are optional. */
    return ce_lock_take(cache->context, path, flags, what, lock, err) ||
           (cache->remote && err->kind != CE_INTERRUPTED);
}

bool ce_cache_lock_key(struct ce_cache *cache, const char *key, struct ce_lock *lock,
                       struct ce_error *err)
{
    const char *path = ce_cache_path(
        cache, ce_format(cache->arena, "locks/key-%s", ce_text_digest(cache->arena, key, 16)));
    return ce_lock_take(cache->context, path, CE_LOCK_OPTIONAL | CE_LOCK_TEMPORARY,
                        ce_format(cache->arena, "another process that is building %s", key), lock,
                        err);
}

bool ce_cache_check_writable(const struct ce_cache *cache, struct ce_error *err)
{
    return !cache->read_only || ce_fail(err, CE_USAGE, "--read-only forbids changing the cache");
}

unsigned ce_cache_workers(const struct ce_cache *cache)
{
    return CE_MIN(cache->context->jobs + (cache->remote ? WORKERS_FOR_LATENCY : 0), MOST_WORKERS);
}

/* What is private to the owner of a local cache that we can only read counts as absent. */
static bool is_absent(const struct ce_cache *cache, const char *folder, struct ce_error *err)
{
    if (err->kind == CE_DENIED && !cache->remote && !ce_os_can_write(ce_cache_path(cache, folder)))
        err->kind = CE_NOT_FOUND;
    return err->kind == CE_NOT_FOUND;
}

bool ce_cache_read(struct ce_cache *cache, const char *folder, const char *name, uint64_t offset,
                   uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    name = ce_object_name(cache->arena, folder, name);
    if (ce_ahead_read(cache->ahead, name, offset, size, bytes, err))
        return true;
    if (!is_absent(cache, folder, err) || !cache->fallback)
        return false;
    if (cache->fallback->read(cache->fallback, name, offset, size, bytes, err))
        return true;
    if (err->kind == CE_DENIED)
        err->kind = CE_NOT_FOUND;
    return false;
}

void ce_cache_read_ahead(struct ce_cache *cache, const char *folder, const char *name,
                         uint64_t offset, uint64_t size)
{
    if (ce_cache_has_remote_index(cache))
        ce_ahead_start_read(cache->ahead, ce_object_name(cache->arena, folder, name), offset, size);
}

bool ce_cache_write(struct ce_cache *cache, const struct ce_upload *upload, struct ce_error *err)
{
    struct ce_storage *storage = cache->storage;
    if (cache->remote)
        return storage->write(storage, upload, err);
    /* Results are written without the local cache's lock, so ce_cache_enter may remove the draft.
     */
    if (!storage->write(storage, upload, err) &&
        !(err->kind == CE_NOT_FOUND && storage->write(storage, upload, err)))
        return false;
    ce_usage_add(cache->arena, cache->root, upload->size);
    return true;
}

bool ce_cache_list_objects(struct ce_cache *cache, const char *folder, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err)
{
    return ce_ahead_list(cache->ahead, folder, prefix, objects, err);
}

const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name)
{
    return ce_path_join(arena, folder, name);
}

/* The file of the total holds the time of the last measurement, its result, and then each amount
 * since. Appending is atomic, which rewriting a sum would not be. */

static const char *usage_path(struct ce_arena *arena, const char *root)
{
    return ce_path_join(arena, root, "cudaenv-usage");
}

uint64_t ce_usage_of_file(uint64_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

void ce_usage_add(struct ce_arena *arena, const char *root, uint64_t size)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    ce_put_number(&bytes, ce_usage_of_file(size));
    ce_os_output(usage_path(arena, root), true, bytes.data, bytes.size, &ignored);
    ce_buf_free(&bytes);
}

void ce_usage_set(struct ce_arena *arena, const char *root, uint64_t total)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    ce_put_magic(&bytes, USAGE_MAGIC, USAGE_FORMAT);
    ce_put_signed(&bytes, ce_os_now());
    ce_put_number(&bytes, total);
    ce_os_output(usage_path(arena, root), false, bytes.data, bytes.size, &ignored);
    ce_buf_free(&bytes);
}

bool ce_usage_get(struct ce_arena *arena, const char *root, uint64_t *total)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(usage_path(arena, root), USAGE_FILE_LIMIT, &bytes, &ignored);
    struct ce_cursor cursor = ce_cursor_over(bytes.data, bytes.size);
    ce_take_magic(&cursor, USAGE_MAGIC, USAGE_FORMAT);
    int64_t measured = ce_take_signed(&cursor), now = ce_os_now();
    for (*total = 0; !cursor.bad && ce_cursor_left(&cursor);)
        *total += ce_take_number(&cursor, UINT64_MAX - *total);
    ce_buf_free(&bytes);
    return ok && !cursor.bad && measured <= now && measured > now - USAGE_LIFETIME;
}

struct ce_index *ce_cache_notes(const struct ce_cache *cache)
{
    return cache->local ? cache->local->index : cache->index;
}

static const char *note_name(struct ce_arena *arena)
{
    struct ce_error ignored;
    const char *folder;
    return ce_format(arena, "recent\n%s",
                     ce_os_current_folder(arena, &folder, &ignored) ? folder : "");
}

/* The note has one key on each line, the latest first. */
struct ce_strings ce_recent_keys(struct ce_cache *cache)
{
    struct ce_buf bytes = {0};
    ce_index_load(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    struct ce_strings keys = ce_words(cache->arena, ce_buf_finish(&bytes, cache->arena), "\n");
    keys.count = CE_MIN(keys.count, CE_RECENT_LIMIT);
    return keys;
}

void ce_recent_note(struct ce_cache *cache, const char *stored_key)
{
    struct ce_strings keys = ce_recent_keys(cache);
    struct ce_buf bytes = {0};
    if (keys.count && ce_equal(keys.items[0], stored_key))
        return;
    ce_buf_add(&bytes, stored_key);
    CE_EACH (key, &keys)
        if (!ce_equal(*key, stored_key))
            ce_buf_add(&bytes, ce_format(cache->arena, "\n%s", *key));
    ce_index_store(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    ce_buf_free(&bytes);
}
