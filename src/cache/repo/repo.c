#include "repo.h"

#include "cache/storage/remote.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "index.h"

#define DEFAULT_SIZE_LIMIT "20G"
/* Each worker holds a frame or two, and this many keep within 400 MiB. */
#define MOST_WORKERS 24

static bool find_root(const struct ce_context *context, const char **root, struct ce_error *err)
{
    const char *usual = ce_os_variable("CUDAENV_HOME") ? NULL : ce_os_cache_folder(context->arena);
    return ce_absolute_path(context->arena,
                            usual ? ce_path_join(context->arena, usual, "cudaenv")
                                  : ce_path_join(context->arena, context->home, "cache"),
                            root, err);
}

static void attach(struct ce_cache *cache, const char *folder, struct ce_storage *storage)
{
    cache->folder = folder;
    cache->storage = storage;
    cache->bundled = storage->reserve;
    cache->marks = cache->bundled ? ce_folder_storage(cache->context, folder, false) : storage;
    cache->index = ce_index_new(cache->context, ce_path_join(cache->arena, folder, "index.db"));
}

static bool open_remote(struct ce_cache *local, const char *address, struct ce_cache **opened,
                        struct ce_error *err)
{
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
    struct ce_cache *cache = *opened = CE_NEW(local->arena, struct ce_cache, 1);
    *cache = *local;
    cache->remote = true;
    cache->local = local;
    local->read_only = false;
    attach(
        cache,
        ce_cache_path(local, ce_format(local->arena, "remotes/%.16s", ce_digest_hex(&digest).text)),
        remote.storage);
    return true;
}

bool ce_cache_open(const struct ce_context *context, const char *remote, bool read_only,
                   struct ce_cache **opened, struct ce_error *err)
{
    struct ce_cache *cache = CE_NEW(context->arena, struct ce_cache, 1);
    const char *limit = ce_os_variable("CUDAENV_CACHE_MAX_SIZE");
    *cache = (struct ce_cache){.context = context, .arena = context->arena, .read_only = read_only};
    if (!ce_parse_size(limit ? limit : DEFAULT_SIZE_LIMIT, &cache->size_limit))
        return ce_fail(err, CE_USAGE, "CUDAENV_CACHE_MAX_SIZE must be a size such as 20G, not '%s'",
                       limit);
    if (!find_root(context, &cache->root, err))
        return false;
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

uint64_t ce_cache_size_limit(const struct ce_cache *cache)
{
    return cache->remote ? UINT64_MAX : cache->size_limit;
}

const char *ce_cache_path(const struct ce_cache *cache, const char *name)
{
    return ce_path_join(cache->arena, cache->root, name);
}

bool ce_cache_enter(struct ce_cache *cache, bool exclusive, struct ce_lock *lock,
                    struct ce_error *err)
{
    const char *path = ce_cache_path(cache, "locks/store");
    /* With nobody else at work, the drafts are those of a process that was killed. */
    if (ce_lock_try(path, lock))
        ce_remove_tree_quietly(ce_cache_path(cache, CE_DRAFTS));
    ce_lock_release(lock);
    return ce_lock_take(cache->context, path, !exclusive,
                        exclusive ? "running saves and restores" : "the cache's gc", lock, err) ||
           (!exclusive && err->kind == CE_DENIED);
}

bool ce_cache_lock_key(struct ce_cache *cache, const char *key, struct ce_lock *lock,
                       struct ce_error *err)
{
    struct ce_digest digest = ce_sha256_of(key, strlen(key));
    const char *path = ce_cache_path(
        cache, ce_format(cache->arena, "locks/key-%.16s", ce_digest_hex(&digest).text));
    return ce_lock_take(cache->context, path, false,
                        ce_format(cache->arena, "another process that is building %s", key), lock,
                        err);
}

bool ce_cache_check_writable(const struct ce_cache *cache, struct ce_error *err)
{
    return !cache->read_only || ce_fail(err, CE_USAGE, "--read-only forbids changing the cache");
}

unsigned ce_cache_workers(const struct ce_cache *cache)
{
    return CE_MIN(cache->context->jobs + (cache->remote ? 10 : 0), MOST_WORKERS);
}

bool ce_is_object_name(const char *name)
{
    return *name && *name != '.' && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-._")];
}

const char *ce_object_name(struct ce_arena *arena, const char *folder, const char *name)
{
    return ce_path_join(arena, folder, name);
}

const char *ce_pack_object(struct ce_arena *arena, const struct ce_digest *pack)
{
    return ce_object_name(arena, CE_PACKS, ce_digest_hex(pack).text);
}

bool ce_cache_mark(struct ce_cache *cache, const char *folder, const char *name,
                   struct ce_error *err)
{
    struct ce_upload upload = {.name = ce_object_name(cache->arena, folder, name), .bytes = ""};
    return ce_cache_check_writable(cache, err) && cache->marks->write(cache->marks, &upload, err);
}
