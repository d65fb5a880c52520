#include "cudaenv/toolkit/install.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/choice.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/store.h"
#include "toolkit/store/users_files.h"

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
