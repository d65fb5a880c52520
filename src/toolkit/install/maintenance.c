#include "cudaenv/toolkit/install/maintenance.h"

#include "assemble.h"
#include "cudaenv/core/text.h"
#include "fill.h"
#include "toolkit/activate/choice.h"
#include "toolkit/home/changes.h"
#include "toolkit/home/projects.h"
#include "toolkit/host/host_compiler.h"

struct inspection {
    const char *root;
    struct ce_tree tree;
    const char **problems; /* There is one for each file, which is NULL for a sound one. */
};

static bool inspect_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker, (void)err;
    struct inspection *inspection = user;
    inspection->problems[index] = ce_listed_problem(&inspection->tree.files.items[index].listed,
                                                    inspection->root, CE_CHECK_CONTENT);
    return true;
}

static bool inspect(const struct ce_context *context, struct inspection *inspection,
                    struct ce_damages *damages, struct ce_error *err)
{
    const struct ce_tree_files *files = &inspection->tree.files;
    damages->files_checked = files->count;
    inspection->problems = CE_NEW(context->arena, const char *, files->count);
    if (!ce_parallel(context->jobs, files->count, inspect_file, inspection, err))
        return false;
    for (size_t i = 0; i < files->count; i++)
        if (inspection->problems[i])
            CE_PUSH(context->arena, damages,
                    (struct ce_damage){ce_copy(context->arena, files->items[i].listed.path),
                                       inspection->problems[i]});
    return true;
}

bool ce_verify(const struct ce_context *context, const struct ce_toolkit *toolkit,
               struct ce_damages *damages, struct ce_error *err)
{
    struct inspection inspection = {.root = toolkit->root};
    *damages = (struct ce_damages){0};
    if (ce_is_adopted(&toolkit->contents))
        return ce_fail(err, CE_UNSUPPORTED, "an adopted toolkit has no digests to check it by") ||
               ce_hint(err, "'cudaenv selftest' shows whether it works");
    bool ok;
    if (ce_tree_from_record(toolkit, &inspection.tree, err)) {
        ok = inspect(context, &inspection, damages, err);
    } else {
        CE_PUSH(context->arena, damages, (struct ce_damage){CE_RECORD_FOLDER, "listing lost"});
        ok = err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
    }
    ce_tree_free(&inspection.tree);
    return ok;
}

bool ce_repair(const struct ce_context *context, struct ce_toolkit *toolkit, struct ce_error *err)
{
    if (ce_toolkit_is_shared(context, toolkit)) {
        ce_error_set(err, CE_FAILED, "it is in the shared home %s", toolkit->home);
        return ce_hint(err, "its owner can repair it, with that folder as CUDAENV_HOME");
    }
    struct ce_home_session session;
    struct ce_toolkit previous;
    struct ce_filled filled;
    /* Another process may have changed the toolkit before this one got the lock. */
    bool ok = ce_home_begin(context, &session, err) &&
              ce_toolkit_open_at(context, toolkit->root, &previous, err);
    if (ok)
        *toolkit = previous;
    ok = ok && ce_store_fill(context, &session, toolkit, CE_CHECK_CONTENT, &filled, err) &&
         ce_assemble(context, &session, toolkit, &previous, CE_UNDO_EDITS, err);
    ce_home_end(&session);
    return ok;
}

static bool fail_no_match(const struct ce_context *context, const struct ce_platform *platform,
                          struct ce_version wanted, struct ce_error *err)
{
    struct ce_toolkit shared;
    if (!ce_toolkit_open(context, platform, wanted, &shared, err))
        return ce_hint(err, "'cudaenv list' shows what is");
    ce_error_set(err, CE_FAILED, "CUDA %s is in the shared home %s",
                 ce_version_show(shared.contents.release).text, shared.home);
    return ce_hint(err, "its owner can remove it, with that folder as CUDAENV_HOME");
}

/* Finds the trees of the one release in the user's own home that matches. */
static bool find_trees(const struct ce_context *context, const struct ce_platform *platform,
                       struct ce_version wanted, struct ce_toolkit_trees *matching,
                       struct ce_error *err)
{
    struct ce_toolkit_trees trees;
    struct ce_versions releases = {0};
    struct ce_strings names = {0};
    *matching = (struct ce_toolkit_trees){0};
    if (!ce_toolkit_trees(context, context->home, platform, &trees, err))
        return false;
    CE_EACH (tree, &trees) {
        if (ce_version_matches(wanted, tree->release)) {
            CE_PUSH(context->arena, matching, *tree);
            ce_versions_add(context->arena, &releases, tree->release);
        }
    }
    if (releases.count == 1)
        return true;
    if (!releases.count)
        return fail_no_match(context, platform, wanted, err);
    CE_EACH (release, &releases)
        CE_PUSH(context->arena, &names, ce_copy(context->arena, ce_version_show(*release).text));
    ce_error_set(err, CE_FAILED, "%s matches several toolkits: %s", ce_version_show(wanted).text,
                 ce_join(context->arena, &names, ", "));
    return ce_hint(err, "give the whole version");
}

static bool remove_trees(const struct ce_context *context, struct ce_home_session *session,
                         const struct ce_toolkit_trees *trees, struct ce_removal *removal,
                         struct ce_error *err)
{
    CE_EACH (tree, trees) {
        struct ce_toolkit toolkit;
        struct ce_strings users;
        if (!ce_tree_users_files(context->arena, tree->folder, &users, err) ||
            !ce_save_users_files(context, tree->folder, &users, err))
            return false;
        if (ce_toolkit_open_at(context, tree->folder, &toolkit, err)) {
            removal->adopted |= ce_is_adopted(&toolkit.contents);
            struct ce_archives archives = ce_toolkit_archives(context->arena, &toolkit);
            ce_store_keep_stamps(context, session, &archives);
        }
        removal->release = tree->release;
        removal->locked_trees += tree->locked;
        if (!ce_home_retire(context, session, tree->folder, err))
            return false;
    }
    return true;
}

bool ce_uninstall(const struct ce_context *context, const struct ce_platform *platform,
                  struct ce_version wanted, struct ce_removal *removal, struct ce_error *err)
{
    struct ce_home_session session;
    struct ce_toolkit_trees trees;
    *removal = (struct ce_removal){0};
    bool ok = ce_home_begin_removal(context, &session, err) &&
              find_trees(context, platform, wanted, &trees, err) &&
              remove_trees(context, &session, &trees, removal, err) &&
              ce_default_drop_if_stale(context, err);
    ce_home_end(&session);
    return ok;
}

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
