#include "cudaenv/toolkit/gc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "cudaenv/toolkit/store.h"
#include "projects.h"

struct collection {
    const struct ce_context *context;
    struct ce_home_session session;
    bool dry_run;
    struct ce_strings project_trees; /* The lock files of these trees still exist. */
    struct ce_strings used;          /* These are the names of stored archives and compilers. */
    struct ce_strings unused_trees;
    uint64_t bytes;
};

static void note_used_by(struct collection *collection, const struct ce_toolkit *toolkit)
{
    const struct ce_context *context = collection->context;
    struct ce_archives archives = ce_toolkit_archives(context->arena, toolkit);
    CE_PUSH(context->arena, &collection->used, ce_managed_gcc_name(context->arena, toolkit));
    if (ce_toolkit_is_shared(context, toolkit))
        return;
    CE_EACH (archive, &archives) {
        const char *folder = ce_store_find(context, archive);
        if (folder)
            CE_PUSH(context->arena, &collection->used, ce_path_name(folder));
    }
}

/* A toolkit in a shared home may use a host compiler in the user's own. */
static bool note_used_in(struct collection *collection, const char *home,
                         const struct ce_platform *platform, struct ce_error *err)
{
    const struct ce_context *context = collection->context;
    bool own = ce_equal(home, context->home);
    struct ce_toolkit_trees trees;
    struct ce_toolkit toolkit;
    if (!ce_toolkit_trees(context, home, platform, &trees, err))
        return false;
    CE_EACH (tree, &trees) {
        if (own && tree->locked && !ce_strings_has(&collection->project_trees, tree->folder))
            CE_PUSH(context->arena, &collection->unused_trees, tree->folder);
        else if (ce_toolkit_open_at(context, tree->folder, &toolkit, err))
            note_used_by(collection, &toolkit);
        else if (own)
            return false;
    }
    return true;
}

static bool note_used(struct collection *collection, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(collection->context);
    CE_EACH (home, &homes)
        for (size_t i = 0; ce_platform_at(i); i++)
            if (!note_used_in(collection, *home, ce_platform_at(i), err))
                return false;
    return true;
}

static bool remove_path(struct collection *collection, const char *path, struct ce_error *err)
{
    return collection->dry_run ||
           ce_home_retire(collection->context, &collection->session, path, err);
}

static bool remove_all(struct collection *collection, const struct ce_strings *paths,
                       struct ce_error *err)
{
    CE_EACH (path, paths)
        if (!remove_path(collection, *path, err))
            return false;
    return true;
}

static bool add_size(void *user, const char *path, const char *relative, const struct ce_stat *stat,
                     struct ce_error *err)
{
    (void)path, (void)relative, (void)err;
    *(uint64_t *)user += stat->type == CE_REGULAR ? stat->size : 0;
    return true;
}

/* Removes each name in this folder of the home that is not in use, and counts them. */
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
        if (ce_strings_has(&collection->used, *name) || ce_equal(*name, "lost+found"))
            continue;
        if (!ce_os_stat(path, &stat, err) ||
            !(stat.type == CE_FOLDER ? ce_walk(path, add_size, &collection->bytes, err)
                                     : add_size(&collection->bytes, path, *name, &stat, err)) ||
            !remove_path(collection, path, err))
            return false;
        ++*count;
    }
    return true;
}

bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err)
{
    struct collection collection = {.context = context, .dry_run = dry_run};
    struct ce_strings stale_notes = {0};
    *collected = (struct ce_collected){0};
    bool ok = (dry_run || ce_home_begin_removal(context, &collection.session, err)) &&
              ce_projects_read(context, &collection.project_trees, &stale_notes, err) &&
              note_used(&collection, err) &&
              remove_all(&collection, &collection.unused_trees, err) &&
              remove_all(&collection, &stale_notes, err) &&
              sweep(&collection, "store", &collected->components, err) &&
              sweep(&collection, CE_COMPILERS_FOLDER, &collected->components, err) &&
              sweep(&collection, "downloads", &collected->downloads, err);
    ce_home_end(&collection.session);
    collected->locked_trees = collection.unused_trees.count;
    collected->bytes = collection.bytes;
    return ok;
}
