#include "cudaenv/toolkit/gc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "cudaenv/toolkit/store.h"

struct collection {
    const struct ce_context *context;
    struct ce_home_session session;
    struct ce_strings used; /* store keys, and the names of compilers */
    bool dry_run;
    uint64_t bytes;
};

/* A record that cannot be read stops the run: its toolkit may use anything. */
static bool note_used(struct collection *collection, const struct ce_platform *platform,
                      struct ce_error *err)
{
    const struct ce_context *context = collection->context;
    struct ce_versions releases;
    if (!ce_toolkit_releases(context, platform, &releases, err))
        return false;
    CE_EACH (release, &releases) {
        struct ce_toolkit toolkit;
        if (!ce_toolkit_open(context, platform, *release, &toolkit, err))
            return false;
        CE_PUSH(context->arena, &collection->used, ce_managed_gcc_name(context->arena, &toolkit));
        CE_EACH (archive, &toolkit.contents.archives)
            CE_PUSH(context->arena, &collection->used, ce_store_key(context->arena, archive));
    }
    return true;
}

static bool add_size(void *user, const char *path, const char *relative, const struct ce_stat *stat,
                     struct ce_error *err)
{
    (void)path, (void)relative, (void)err;
    *(uint64_t *)user += stat->type == CE_REGULAR ? stat->size : 0;
    return true;
}

static bool sweep(struct collection *collection, const char *folder, size_t *count,
                  struct ce_error *err)
{
    const struct ce_context *context = collection->context;
    struct ce_strings names;
    folder = ce_home_path(context, folder);
    if (!ce_list_folder(context->arena, folder, &names, err))
        return false;
    CE_EACH (name, &names) {
        const char *path = ce_path_join(context->arena, folder, *name);
        struct ce_stat stat;
        if (ce_strings_has(&collection->used, *name))
            continue;
        if (!ce_os_stat(path, &stat, err) ||
            !(stat.type == CE_FOLDER ? ce_walk(path, add_size, &collection->bytes, err)
                                     : add_size(&collection->bytes, path, *name, &stat, err)) ||
            !(collection->dry_run || ce_home_retire(context, &collection->session, path, err)))
            return false;
        ++*count;
    }
    return true;
}

bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err)
{
    struct collection collection = {.context = context, .dry_run = dry_run};
    *collected = (struct ce_collected){0};
    bool ok = ce_home_begin(context, &collection.session, err);
    for (size_t i = 0; ok && ce_platform_at(i); i++)
        ok = note_used(&collection, ce_platform_at(i), err);
    ok = ok && sweep(&collection, "store", &collected->components, err) &&
         sweep(&collection, CE_COMPILERS_FOLDER, &collected->components, err) &&
         sweep(&collection, "downloads", &collected->downloads, err);
    ce_home_end(&collection.session);
    collected->bytes = collection.bytes;
    return ok;
}
