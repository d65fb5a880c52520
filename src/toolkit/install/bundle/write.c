/* Copies a bundle's libraries and their licences. */
#include "cudaenv/toolkit/bundle.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/layout.h"
#include "toolkit/install/tree/tree.h"
#include "toolkit/store/users_files.h"

struct copy {
    const char *from;
    const char *to; /* It is relative to the bundle's folder. */
};

struct copies {
    CE_VECTOR(struct copy);
};

/* The record tells which component each library is from. */
static void add_component_licences(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                   const struct ce_bundle *bundle, struct copies *copies)
{
    const char *root = ce_resolve_path(arena, toolkit->root);
    struct ce_strings components = {0};
    struct ce_tree tree = {0};
    struct ce_error ignored;
    ce_tree_from_record(toolkit, &tree, &ignored);
    CE_EACH (library, bundle) {
        const char *relative = ce_path_inside(library->path, root);
        const struct ce_tree_file *file = relative ? ce_tree_find(&tree, relative) : NULL;
        if (file && file->component)
            ce_strings_add_once(arena, &components, file->component);
    }
    CE_EACH (file, &tree.files) {
        const char *path = file->listed.path;
        if (ce_path_inside(path, CE_LICENCE_FOLDER) && file->component &&
            ce_strings_has(&components, file->component))
            CE_PUSH(arena, copies,
                    (struct copy){ce_path_join(arena, root, path), ce_copy(arena, path)});
    }
    ce_tree_free(&tree);
}

/* A toolkit from NVIDIA's installer has one licence for all of its components. */
static void add_licences(const struct ce_context *context, const struct ce_toolkit *toolkit,
                         const struct ce_bundle *bundle, struct copies *copies)
{
    struct ce_arena *arena = context->arena;
    struct ce_strings names = ce_words(arena, "EULA.txt LICENSE doc/EULA.txt", " ");
    size_t before = copies->count;
    add_component_licences(arena, toolkit, bundle, copies);
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, toolkit->root, *name);
        if (copies->count == before && ce_type_of(path) == CE_REGULAR)
            CE_PUSH(
                arena, copies,
                (struct copy){path, ce_path_join(arena, CE_LICENCE_FOLDER, ce_path_name(path))});
    }
    if (copies->count == before)
        ce_log(context, CE_NOTICE,
               "the toolkit has no licence file for these libraries; their terms are at "
               "https://docs.nvidia.com/cuda/eula/");
}

/* A library that is asked for by two names is stored once. */
static bool stage(struct ce_arena *arena, const struct copies *copies, const struct copy *copy,
                  const char *staging, struct ce_error *err)
{
    const char *staged = ce_path_join(arena, staging, copy->to);
    struct ce_stat stat;
    if (!ce_os_check_interrupt(err) || !ce_make_parents(staged, err))
        return false;
    for (const struct copy *earlier = copies->items; earlier != copy; earlier++)
        if (ce_equal(earlier->from, copy->from))
            return ce_link_or_copy(ce_path_join(arena, staging, earlier->to), staged, err);
    return ce_copy_file(copy->from, staged, err) && ce_os_stat(staged, &stat, err) &&
           ce_os_set_mode(staged, stat.mode | 0644, err);
}

static bool is_copy_of(const char *path, const char *original)
{
    struct ce_stat a, b;
    struct ce_error ignored;
    return ce_os_stat(path, &a, &ignored) && ce_os_stat_target(original, &b, &ignored) &&
           a.size == b.size && a.modified / CE_SECOND == b.modified / CE_SECOND;
}

/* An earlier bundle's file has the size and the time of one in the toolkit that it came from. */
static bool is_from_a_toolkit(const struct ce_context *context, const struct ce_toolkit *toolkit,
                              const struct copy *copy, const char *path)
{
    struct ce_arena *arena = context->arena;
    const char *inside =
        ce_path_inside(ce_path_parent(arena, copy->from), ce_resolve_path(arena, toolkit->root));
    struct ce_toolkit_trees trees = {0};
    struct ce_error ignored;
    bool found = is_copy_of(path, copy->from);
    if (!found && inside)
        ce_toolkit_trees(context, context->home, toolkit->contents.platform, &trees, &ignored);
    CE_EACH (tree, &trees)
        found = found || is_copy_of(path, ce_format(arena, "%s/%s/%s", tree->folder, inside,
                                                    ce_path_name(path)));
    return found;
}

static bool save_users_files(const struct ce_context *context, const struct ce_toolkit *toolkit,
                             const struct copies *copies, const char *folder, struct ce_error *err)
{
    struct ce_strings users = {0};
    CE_EACH (copy, copies) {
        const char *path = ce_path_join(context->arena, folder, copy->to);
        if (ce_type_of(path) == CE_REGULAR && !is_from_a_toolkit(context, toolkit, copy, path))
            CE_PUSH(context->arena, &users, copy->to);
    }
    return ce_save_users_files(context, folder, &users, err);
}

bool ce_bundle_write(const struct ce_context *context, const struct ce_toolkit *toolkit,
                     const struct ce_bundle *bundle, const char *folder, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct copies copies = {0};
    const char *staging;
    if (ce_path_inside(ce_resolve_path(arena, folder), ce_resolve_path(arena, toolkit->root)))
        return ce_fail(err, CE_USAGE, "%s is inside the toolkit", folder);
    CE_EACH (library, bundle)
        CE_PUSH(arena, &copies, (struct copy){library->path, library->name});
    if (bundle->count)
        add_licences(context, toolkit, bundle, &copies);
    if (!ce_make_folders(folder, err) ||
        !ce_os_make_unique_folder(arena, ce_path_join(arena, folder, ".cudaenv-bundle-"), &staging,
                                  err))
        return false;
    bool ok = true;
    CE_EACH (copy, &copies)
        ok = ok && stage(arena, &copies, copy, staging, err);
    ok = ok && ce_flush_before_publishing(staging, err) &&
         save_users_files(context, toolkit, &copies, folder, err);
    CE_EACH (copy, &copies) {
        const char *path = ce_path_join(arena, folder, copy->to);
        ok = ok && ce_make_parents(path, err) &&
             ce_move(ce_path_join(arena, staging, copy->to), path, err);
    }
    ce_remove_tree_quietly(staging);
    return ok;
}
