#include "cudaenv/toolkit/gc.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/managed_gcc.h"
#include "cudaenv/toolkit/store.h"
#include "toolkit/store/ownership.h"
#include "toolkit/store/projects.h"
#include "toolkit/store/users_files.h"

struct collection {
    const struct ce_context *context;
    struct ce_home_session session;
    bool dry_run;
    struct ce_projects projects;
    struct ce_strings used; /* These are the names of stored archives and compilers. */
    struct ce_strings unused_trees;
    uint64_t copied; /* The unused trees have this many bytes that are not the store's. */
};

struct tally {
    size_t count;
    uint64_t bytes;
};

static void note_used_by(struct collection *collection, const struct ce_toolkit *toolkit)
{
    const struct ce_context *context = collection->context;
    struct ce_archives archives = ce_toolkit_archives(context->arena, toolkit);
    CE_PUSH(context->arena, &collection->used, ce_managed_gcc_name(context->arena, toolkit));
    const char *fixed =
        toolkit->host_compiler
            ? ce_path_inside(toolkit->host_compiler, ce_home_path(context, CE_COMPILERS_FOLDER))
            : NULL;
    if (fixed)
        CE_PUSH(context->arena, &collection->used,
                ce_copy_bytes(context->arena, fixed, strcspn(fixed, "/")));
    if (!toolkit->home || ce_toolkit_is_shared(context, toolkit))
        return;
    CE_EACH (archive, &archives) {
        const char *folder = ce_store_find(context, archive);
        if (folder)
            CE_PUSH(context->arena, &collection->used, ce_path_name(folder));
    }
}

/* A project may have moved without a trace, so a tree that has the user's work in it stays. */
static bool is_unused(const struct collection *collection, const struct ce_toolkit_tree *tree)
{
    const struct ce_context *context = collection->context;
    struct ce_strings users;
    struct ce_error ignored;
    if (!tree->locked || ce_strings_has(&collection->projects.trees, tree->folder) ||
        !ce_tree_users_files(context->arena, tree->folder, &users, &ignored))
        return false;
    if (users.count)
        ce_log(context, CE_STATUS, "Keeping %s, which no lock file chooses, for your %s",
               tree->folder, users.items[0]);
    return !users.count;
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
        if (own && is_unused(collection, tree))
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
    struct ce_toolkit copy;
    CE_EACH (prefix, &collection->projects.prefixes)
        if (ce_toolkit_open_at(collection->context, *prefix, &copy, err))
            note_used_by(collection, &copy);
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

static bool add_unshared_size(void *user, const char *path, const char *relative,
                              const struct ce_stat *stat, struct ce_error *err)
{
    return stat->links > 1 || add_size(user, path, relative, stat, err);
}

static bool remove_unused_trees(struct collection *collection, struct ce_error *err)
{
    CE_EACH (tree, &collection->unused_trees)
        if (!ce_walk(*tree, add_unshared_size, &collection->copied, err))
            return false;
    return remove_all(collection, &collection->unused_trees, err);
}

/* Removes what cudaenv made in this folder of the home and no longer uses, and counts it. */
static bool sweep(struct collection *collection, const char *folder, struct tally *tally,
                  struct ce_error *err)
{
    struct ce_strings paths;
    if (!ce_home_list_own(collection->context, folder, &paths, err))
        return false;
    CE_EACH (path, &paths) {
        struct ce_stat stat;
        if (ce_strings_has(&collection->used, ce_path_name(*path)))
            continue;
        if (!ce_os_stat(*path, &stat, err) ||
            !(stat.type == CE_FOLDER ? ce_walk(*path, add_size, &tally->bytes, err)
                                     : add_size(&tally->bytes, *path, "", &stat, err)) ||
            !remove_path(collection, *path, err))
            return false;
        tally->count++;
    }
    return true;
}

bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err)
{
    struct collection collection = {.context = context, .dry_run = dry_run};
    struct tally components = {0}, downloads = {0}, stamps = {0};
    bool ok = (dry_run || ce_home_begin_removal(context, &collection.session, err)) &&
              ce_projects_read(context, &collection.projects, err) && note_used(&collection, err) &&
              remove_unused_trees(&collection, err) &&
              remove_all(&collection, &collection.projects.stale_notes, err) &&
              sweep(&collection, CE_STAMPS_FOLDER, &stamps, err) &&
              sweep(&collection, "store", &components, err) &&
              sweep(&collection, CE_COMPILERS_FOLDER, &components, err) &&
              sweep(&collection, "downloads", &downloads, err);
    ce_home_end(&collection.session);
    *collected =
        (struct ce_collected){.components = components.count,
                              .downloads = downloads.count,
                              .locked_trees = collection.unused_trees.count,
                              .bytes = components.bytes + downloads.bytes + collection.copied};
    return ok;
}

struct distinct_files {
    struct ce_arena *arena;
    struct ce_map seen;
    uint64_t bytes;
};

static bool add_size_once(void *user, const char *path, const char *relative,
                          const struct ce_stat *stat, struct ce_error *err)
{
    struct distinct_files *files = user;
    uint64_t *id = CE_NEW(files->arena, uint64_t, 2);
    id[0] = stat->device;
    id[1] = stat->inode;
    return (stat->links > 1 && ce_map_insert(&files->seen, id, 2 * sizeof *id, id)) ||
           add_size(&files->bytes, path, relative, stat, err);
}

static bool add_folder_once(const struct ce_context *context, const char *folder,
                            struct distinct_files *files, struct ce_error *err)
{
    struct ce_strings paths;
    struct ce_stat stat;
    bool ok = ce_home_list_own(context, folder, &paths, err);
    CE_EACH (path, &paths)
        ok = ok && ce_os_stat(*path, &stat, err) &&
             (stat.type == CE_FOLDER ? ce_walk(*path, add_size_once, files, err)
                                     : add_size_once(files, *path, "", &stat, err));
    return ok;
}

bool ce_home_size(const struct ce_context *context, size_t *toolkits, uint64_t *bytes,
                  struct ce_error *err)
{
    struct distinct_files files = {.arena = context->arena};
    bool ok = add_folder_once(context, "store", &files, err) &&
              add_folder_once(context, CE_COMPILERS_FOLDER, &files, err) &&
              add_folder_once(context, "downloads", &files, err);
    *toolkits = 0;
    for (size_t i = 0; ok && ce_platform_at(i); i++) {
        struct ce_toolkit_trees trees = {0};
        ok = ce_toolkit_trees(context, context->home, ce_platform_at(i), &trees, err);
        CE_EACH (tree, &trees)
            ok = ok && ce_walk(tree->folder, add_size_once, &files, err);
        *toolkits += trees.count;
    }
    ce_map_free(&files.seen);
    *bytes = files.bytes;
    return ok;
}
