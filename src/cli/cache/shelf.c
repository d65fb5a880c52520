/* A remote as the shelf of "install --cache". */
#include "caches.h"

#include "cudaenv/text.h"

static struct ce_cache_paths paths_of(const struct call *call, const char *folder, const char *name)
{
    return (struct ce_cache_paths){
        .folder = folder, .paths = ce_words(call->arena, name, ""), .passing = true};
}

/* No kind of error may send the install on to another source. */
static bool fail_for_good(struct call *call, struct ce_error *err)
{
    if (call_forgives(call, err))
        return true;
    err->kind = err->kind == CE_INTERRUPTED || err->kind == CE_USAGE ? err->kind : CE_FAILED;
    return false;
}

static bool fetch(void *user, const char *key, const char *folder, const char *name, bool *found,
                  struct ce_error *err)
{
    struct call *call = user;
    struct ce_restore_request request = {.key = key, .where = paths_of(call, folder, name)};
    struct ce_restored restored = {0};
    bool ok = ce_cache_restore(call->cache, &request, &restored, err);
    *found = ok && restored.exact;
    return ok || fail_for_good(call, err);
}

static bool keep(void *user, const char *key, const char *folder, const char *name,
                 struct ce_error *err)
{
    struct call *call = user;
    struct ce_save_request request = {.key = key, .where = paths_of(call, folder, name)};
    struct ce_saved saved;
    return call_has(call, "read-only") || ce_cache_save(call->cache, &request, &saved, err) ||
           fail_for_good(call, err);
}

bool call_open_shelf(struct call *call, struct ce_error *err)
{
    struct ce_cache *cache;
    if (!call_remote(call)) {
        ce_error_set(err, CE_USAGE, "--cache needs a remote");
        return ce_hint(
            err,
            "give --remote or set CUDAENV_CACHE_REMOTE; this machine keeps its components anyway");
    }
    if (!call_cache(call, &cache, err))
        return call_forgives(call, err);
    if (ce_cache_is_remote(cache))
        call->context.shelf = (struct ce_shelf){fetch, keep, call};
    return true;
}
