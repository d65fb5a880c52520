/* The component cache of "install --cache", which keeps its entries on the remote. */
#include "common.h"

#include "cudaenv/core/text.h"

static struct ce_cache_paths paths_of(const struct invocation *cli, const char *folder,
                                      const char *name)
{
    return (struct ce_cache_paths){
        .folder = folder, .paths = ce_words(cli->arena, name, ""), .no_local_copy = true};
}

/* No kind of error may send the install on to another source. */
static bool fail_for_good(struct invocation *cli, struct ce_error *err)
{
    if (cli_ignores_error(cli, err))
        return true;
    err->kind = err->kind == CE_INTERRUPTED || err->kind == CE_USAGE ? err->kind : CE_FAILED;
    return false;
}

static bool fetch(void *user, const char *key, const char *folder, const char *name, bool *found,
                  struct ce_error *err)
{
    struct invocation *cli = user;
    struct ce_restore_request request = {.key = key, .where = paths_of(cli, folder, name)};
    struct ce_restore_result restored = {0};
    bool ok = ce_cache_restore(cli->cache, &request, &restored, err);
    *found = ok && restored.exact;
    return ok || fail_for_good(cli, err);
}

static bool keep(void *user, const char *key, const char *folder, const char *name,
                 struct ce_error *err)
{
    struct invocation *cli = user;
    struct ce_save_request request = {.key = key, .where = paths_of(cli, folder, name)};
    struct ce_save_result saved;
    return cli_has(cli, "read-only") || ce_cache_save(cli->cache, &request, &saved, err) ||
           fail_for_good(cli, err);
}

bool cli_open_component_cache(struct invocation *cli, struct ce_error *err)
{
    struct ce_cache *cache;
    if (!cli_remote(cli)) {
        ce_error_set(err, CE_USAGE, "--cache needs a remote");
        return ce_hint(
            err,
            "give --remote or set CUDAENV_CACHE_REMOTE; this machine keeps its components anyway");
    }
    if (!cli_cache(cli, &cache, err))
        return cli_ignores_error(cli, err);
    if (ce_cache_is_remote(cache))
        cli->context.component_cache = (struct ce_component_cache){fetch, keep, cli};
    return true;
}
