/* Finding and opening installed toolkits. */
#include "cudaenv/toolkit/toolkit.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/home.h"
#include "ownership.h"
#include "record.h"

#include <assert.h>

/* The folders are named by platform, since machines of several kinds may share one home. */
static const char *folder_in(const struct ce_context *context, const char *home,
                             const struct ce_platform *platform, const char *name)
{
    const char *parent = ce_format(context->arena, "%s/toolkits/%s", home, platform->name);
    return ce_path_join(context->arena, parent, name);
}

const char *ce_toolkit_folder(const struct ce_context *context, const struct ce_platform *platform,
                              struct ce_version release)
{
    return folder_in(context, context->home, platform, ce_version_show(release).text);
}

const char *ce_toolkit_locked_folder(const struct ce_context *context,
                                     const struct ce_toolkit *locked)
{
    struct ce_digest digest = ce_toolkit_digest(locked);
    const char *name =
        ce_format(context->arena, "%s" CE_LOCKED_MARK "%.16s",
                  ce_version_show(locked->contents.release).text, ce_digest_hex(&digest).text);
    return folder_in(context, context->home, locked->contents.platform, name);
}

static bool is_own_tree(struct ce_arena *arena, const char *home, const char *folder)
{
    return ce_home_owns(arena, home, ce_path_inside(folder, home));
}

static bool parse_tree(struct ce_arena *arena, const char *folder, struct ce_toolkit_tree *tree)
{
    const char *name = ce_path_name(folder), *mark = strstr(name, CE_LOCKED_MARK);
    *tree = (struct ce_toolkit_tree){.folder = folder, .locked = mark != NULL};
    return ce_release_parse(mark ? ce_copy_bytes(arena, name, (size_t)(mark - name)) : name,
                            &tree->release);
}

bool ce_toolkit_trees(const struct ce_context *context, const char *home,
                      const struct ce_platform *platform, struct ce_toolkit_trees *trees,
                      struct ce_error *err)
{
    struct ce_strings names;
    struct ce_toolkit_tree tree;
    *trees = (struct ce_toolkit_trees){0};
    /* ce_shared_homes_check reports a shared home that cannot be read. */
    if (!ce_list_folder(context->arena, folder_in(context, home, platform, ""), &names, err))
        return !ce_equal(home, context->home);
    CE_EACH (name, &names)
        if (parse_tree(context->arena, folder_in(context, home, platform, *name), &tree) &&
            is_own_tree(context->arena, home, tree.folder))
            CE_PUSH(context->arena, trees, tree);
    return true;
}

bool ce_toolkit_releases(const struct ce_context *context, const struct ce_platform *platform,
                         struct ce_versions *releases, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    struct ce_toolkit_trees trees;
    *releases = (struct ce_versions){0};
    CE_EACH (home, &homes) {
        if (!ce_toolkit_trees(context, *home, platform, &trees, err))
            return false;
        CE_EACH (tree, &trees)
            if (!tree->locked)
                ce_versions_add(context->arena, releases, tree->release);
    }
    return true;
}

bool ce_toolkit_match(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err)
{
    struct ce_versions installed;
    if (!ce_toolkit_releases(context, platform, &installed, err))
        return false;
    if (ce_versions_newest(&installed, wanted, release))
        return true;
    struct ce_version_text name = ce_version_show(wanted);
    if (!ce_shared_homes_check(context, err))
        return ce_wrap(err, "CUDA %s is not installed", name.text);
    ce_error_set(err, CE_NOT_FOUND, "CUDA %s is not installed", name.text);
    if (!installed.count)
        return ce_hint(err, "run 'cudaenv install %s'", name.text);
    return ce_hint(err, "run 'cudaenv install %s', or use %s", name.text,
                   ce_versions_nearest(context->arena, &installed, wanted));
}

static bool open_tree(const struct ce_context *context, const char *home,
                      const struct ce_platform *platform, const struct ce_toolkit_tree *tree,
                      struct ce_toolkit *toolkit, struct ce_error *err)
{
    *toolkit = (struct ce_toolkit){.contents = {.platform = platform, .release = tree->release},
                                   .home = home,
                                   .locked = tree->locked};
    if (ce_record_read(context->arena, tree->folder, toolkit, err))
        return true;
    if (err->kind != CE_INTEGRITY)
        return false;
    return ce_hint(err, "run 'cudaenv install %s' to install it again",
                   tree->locked ? "--locked" : ce_version_show(tree->release).text);
}

/* Opens the tree of this name in the first home that has one. */
static bool open_named(const struct ce_context *context, const struct ce_platform *platform,
                       const char *name, struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_strings homes = ce_homes(context);
    struct ce_toolkit_tree tree;
    CE_EACH (home, &homes) {
        const char *folder = folder_in(context, *home, platform, name);
        if (is_own_tree(context->arena, *home, folder) && parse_tree(context->arena, folder, &tree))
            return open_tree(context, *home, platform, &tree, toolkit, err);
    }
    return ce_fail(err, CE_NOT_FOUND, "CUDA %s is not installed", name);
}

bool ce_toolkit_open(const struct ce_context *context, const struct ce_platform *platform,
                     struct ce_version wanted, struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_version release;
    return ce_toolkit_match(context, platform, wanted, &release, err) &&
           open_named(context, platform, ce_version_show(release).text, toolkit, err);
}

bool ce_toolkit_open_locked(const struct ce_context *context, const struct ce_toolkit *locked,
                            struct ce_toolkit *toolkit, struct ce_error *err)
{
    const char *name = ce_path_name(ce_toolkit_locked_folder(context, locked));
    if (open_named(context, locked->contents.platform, name, toolkit, err))
        return true;
    if (err->kind != CE_NOT_FOUND)
        return false;
    ce_error_set(err, CE_NOT_FOUND, "the lock's CUDA %s is not installed",
                 ce_version_show(locked->contents.release).text);
    return ce_hint(err, "run 'cudaenv install --locked'");
}

bool ce_toolkit_open_at(const struct ce_context *context, const char *folder,
                        struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *parent = ce_path_parent(arena, folder), *toolkits = ce_path_parent(arena, parent);
    const struct ce_platform *platform;
    struct ce_toolkit_tree tree;
    assert(ce_os_is_absolute(folder));
    if (ce_type_of(folder) != CE_ABSENT && ce_equal(ce_path_name(toolkits), "toolkits") &&
        ce_platform_find(ce_path_name(parent), &platform, err) && parse_tree(arena, folder, &tree))
        return open_tree(context, ce_path_parent(arena, toolkits), platform, &tree, toolkit, err);
    if (ce_type_of(ce_path_join(arena, folder, CE_RECORD_FOLDER)) == CE_ABSENT) {
        ce_error_set(err, CE_NOT_FOUND, "%s holds no toolkit that cudaenv made", folder);
        return ce_hint(err, "'cudaenv install VERSION --prefix DIR' makes one");
    }
    *toolkit = (struct ce_toolkit){0};
    return ce_record_read(arena, folder, toolkit, err);
}

bool ce_toolkit_is_shared(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    return toolkit->home && !ce_equal(toolkit->home, context->home);
}

bool ce_toolkit_is_there(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         struct ce_error *err)
{
    if (!ce_is_adopted(&toolkit->contents) ||
        ce_os_executable(arena, ce_path_join(arena, toolkit->root, "bin/nvcc")))
        return true;
    ce_error_set(err, CE_NOT_FOUND, "the adopted toolkit in %s has gone", toolkit->root);
    return ce_hint(err, "run 'cudaenv uninstall %s'",
                   ce_version_show(toolkit->contents.release).text);
}
