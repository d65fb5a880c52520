#include "repo.h"

#include "cache/repo/local/folders.h"
#include "cache/repo/local/usage.h"
#include "cache/storage/ownership.h"
#include "cache/storage/remote.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "index.h"

#define DEFAULT_SIZE_LIMIT "20G"
/* Each worker holds a frame or two, and this many keep within 400 MiB. */
#define MOST_WORKERS 24
#define WORKERS_FOR_LATENCY 10

static void attach(struct ce_cache *cache, const char *folder, struct ce_storage *storage)
{
    cache->folder = folder;
    cache->storage = storage;
    cache->bundled = storage->reserve;
    cache->marks = cache->bundled ? ce_folder_storage(cache->context, folder, false) : storage;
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
        ce_log(local->context, CE_NOTICE, "--offline leaves only the local store");
        remote.storage->close(remote.storage);
        *opened = local;
        return true;
    }
    struct ce_digest digest = ce_sha256_of(remote.name, strlen(remote.name));
    struct ce_cache *cache = *opened = CE_NEW(arena, struct ce_cache, 1);
    *cache = *local;
    cache->remote = true;
    cache->remote_id = ce_format(arena, "%.16s", ce_digest_hex(&digest).text);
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
    struct ce_store_folders folders;
    *cache = (struct ce_cache){
        .context = context, .arena = context->arena, .remote_id = "", .read_only = read_only};
    if (!ce_parse_size(limit ? limit : DEFAULT_SIZE_LIMIT, &cache->size_limit))
        return ce_fail(err, CE_USAGE, "CUDAENV_CACHE_MAX_SIZE must be a size such as 20G, not '%s'",
                       limit);
    if (!ce_trust_load(context->arena, &cache->trust, err) ||
        !ce_store_folders_find(context, &folders, err))
        return false;
    cache->root = folders.own;
    ce_store_folders_guard(&folders, !read_only || remote);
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
    struct ce_storage *store = ce_folder_storage(cache->context, cache->root, false);
    struct ce_objects drafts = {0};
    struct ce_error ignored;
    bool ours;
    store->list(store, CE_DRAFTS, "", &drafts, &ignored);
    CE_EACH (draft, &drafts)
        if (ce_object_check_owner(store, CE_DRAFTS, draft, &ours, &ignored) && ours)
            store->remove(store, ce_object_name(cache->arena, CE_DRAFTS, draft->name), &ignored);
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
    struct ce_digest digest = ce_sha256_of(key, strlen(key));
    const char *path = ce_cache_path(
        cache, ce_format(cache->arena, "locks/key-%.16s", ce_digest_hex(&digest).text));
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

/* What is private to the owner of a store that we can only read counts as absent. */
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
    if (cache->storage->read(cache->storage, name, offset, size, bytes, err))
        return true;
    if (!is_absent(cache, folder, err) || !cache->fallback)
        return false;
    if (cache->fallback->read(cache->fallback, name, offset, size, bytes, err))
        return true;
    if (err->kind == CE_DENIED)
        err->kind = CE_NOT_FOUND;
    return false;
}

bool ce_cache_write(struct ce_cache *cache, const struct ce_upload *upload, struct ce_error *err)
{
    struct ce_storage *storage = cache->storage;
    if (cache->remote)
        return storage->write(storage, upload, err);
    /* Results are written without the store's lock, so ce_cache_enter may remove the draft. */
    if (!storage->write(storage, upload, err) &&
        !(err->kind == CE_NOT_FOUND && storage->write(storage, upload, err)))
        return false;
    ce_usage_add(cache->arena, cache->root, upload->size);
    return true;
}

bool ce_cache_list_objects(struct ce_cache *cache, const char *folder, const char *prefix,
                           struct ce_objects *objects, struct ce_error *err)
{
    return cache->storage->list(cache->storage, folder, prefix, objects, err);
}

const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name)
{
    return ce_path_join(arena, folder, name);
}
