#include "cudaenv/toolkit/install.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/choice.h"
#include "cudaenv/toolkit/power_cut.h"
#include "download/fill.h"
#include "plan/prefix.h"
#include "plan/toolkit_change.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/store/ownership.h"
#include "toolkit/store/projects.h"
#include "tree/assemble.h"
#include "try_sources.h"

struct install {
    const struct ce_context *context;
    const struct ce_install_request *request;
    /* It is NULL when the home cannot be written to, and `no_session` then says why. */
    struct ce_home_session *session;
    struct ce_error no_session;
    struct ce_toolkit_change change;
    bool mends;                 /* A power cut has damaged the tree that is being changed. */
    struct ce_strings restored; /* These entries came from the component cache. */
    struct ce_installation *result;
};

static bool plan(struct install *install, const struct ce_release_contents *available,
                 struct ce_error *err)
{
    const struct ce_toolkit_change *change = &install->change;
    if (!ce_plan_change(install->context, install->request, available, &install->change, err))
        return false;
    *install->result = (struct ce_installation){
        .toolkit = change->satisfied_by ? *change->satisfied_by : change->planned,
        .existed = change->previous || change->satisfied_by,
        .changed = !change->satisfied_by,
        .downloaded = install->result->downloaded,
    };
    return true;
}

static bool store_has_all(const struct ce_context *context, const struct ce_toolkit *toolkit)
{
    struct ce_archives archives = ce_toolkit_archives(context->arena, toolkit);
    CE_EACH (archive, &archives)
        if (!ce_store_has(context, archive, CE_CHECK_METADATA))
            return false;
    return true;
}

/* A toolkit that has the right components still gets a new tree if its layout is old, or if it is a
 * lock that has none of its own yet. In a container, though, linking to the image's files would
 * copy them all, so there the lock makes do with the release's tree. */
static bool needs_new_tree(const struct install *install)
{
    const struct ce_toolkit *present = install->change.satisfied_by;
    if (!present)
        return true;
    if (!install->session || ce_toolkit_is_shared(install->context, present))
        return false;
    if (install->change.previous)
        return present->old_layout;
    return ce_home_can_swap(install->context, install->session, present->root);
}

static void announce(const struct install *install, const struct ce_archives *lacking)
{
    const struct ce_context *context = install->context;
    const struct ce_release_contents *contents = &install->change.planned.contents;
    ce_log(context, CE_STATUS, "%s CUDA %s from %s: %s%zu components, %s to %s",
           install->result->existed ? "Changing" : "Installing",
           ce_version_show(contents->release).text, contents->source,
           ce_archives_need_installer(lacking) ? "up to " : "",
           ce_archives_components(context->arena, &contents->archives).count,
           ce_archives_show_size(context->arena, lacking),
           contents->installer.file ? "read" : "download");
}

/* Wrong bytes never make cudaenv fall back by itself, but the user may choose to. */
static void suggest_other_source(struct ce_arena *arena, const struct ce_release_contents *contents,
                                 struct ce_error *err)
{
    struct ce_sources sources = ce_sources_all(arena);
    struct ce_version same;
    CE_EACH (source, &sources) {
        struct ce_versions releases = (*source)->releases(arena, contents->platform);
        if (!ce_equal((*source)->name, contents->source) &&
            ce_versions_newest(&releases, contents->release, &same)) {
            ce_error_set_hint(err, "%s%s'--source %s' has this release too",
                              ce_copy(arena, err->hint), *err->hint ? "; " : "", (*source)->name);
            return;
        }
    }
}

static bool uses_filled_mirror(const struct ce_context *context)
{
    struct ce_error ignored;
    const char *root;
    return ce_mirror_find(context, &root, &ignored) && root;
}

static bool fill_store(struct install *install, const struct ce_release_contents *available,
                       struct ce_error *err)
{
    const struct ce_context *context = install->context;
    const struct ce_install_request *request = install->request;
    const struct ce_toolkit *planned = &install->change.planned;
    if (!install->session && !(request->prefix && store_has_all(context, planned))) {
        *err = install->no_session;
        err->kind = ce_source_gives_way(err) ? CE_FAILED : err->kind;
        return false;
    }
    if (install->result->changed && request->before_download)
        request->before_download(request->user, planned);
    if (!install->session)
        return true;
    if (!ce_store_restore_cached(context, install->session, planned, &install->restored, err))
        return false;
    struct ce_archives all = ce_toolkit_archives(context->arena, planned),
                       lacking = ce_store_lacks(context, &all);
    if (install->result->changed)
        announce(install, &lacking);
    if (!ce_store_fill(context, install->session, planned, CE_CHECK_METADATA,
                       &install->result->downloaded, err)) {
        if (err->kind == CE_INTEGRITY && uses_filled_mirror(context))
            ce_error_set_hint(err, "the mirror's copy is unfinished or damaged; copy it again");
        else if (err->kind == CE_INTEGRITY && !request->locked && request->sources.count == 1)
            suggest_other_source(context->arena, &planned->contents, err);
        return false;
    }
    /* Only now is it known which components an installer has. */
    return !ce_archives_need_installer(&lacking) || plan(install, available, err);
}

static bool assemble(struct install *install, struct ce_error *err)
{
    struct ce_toolkit *planned = &install->change.planned;
    struct ce_arena *arena = install->context->arena;
    const char *prefix = install->request->prefix;
    enum ce_prefix_state before = prefix ? ce_prefix_state(arena, prefix) : CE_PREFIX_IN_USE;
    bool ok = ce_assemble(install->context, install->session, planned, install->change.previous,
                          install->mends ? CE_UNDO_POWER_CUT : CE_KEEP_EDITS, err);
    if (ok) {
        install->result->toolkit = *planned;
        return true;
    }
    if (prefix)
        ce_prefix_restore(arena, prefix, before);
    /* The store has every archive, so another source would be no help. */
    if (ce_source_gives_way(err))
        err->kind = CE_FAILED;
    return false;
}

static bool install_from(void *user, const struct ce_release_contents *available,
                         struct ce_error *err)
{
    struct install *install = user;
    if (!plan(install, available, err))
        return false;
    const struct ce_toolkit *previous = install->change.previous,
                            *planned = &install->change.planned;
    install->mends = previous && !ce_toolkit_is_shared(install->context, previous) &&
                     ce_toolkit_lost_content(install->context, previous);
    if (install->mends) {
        ce_log(install->context, CE_NOTICE, "mending %s, whose files did not all reach the disk",
               previous->root);
        install->change.satisfied_by = NULL;
    }
    if (needs_new_tree(install) &&
        !((!planned->home || ce_home_may_replace(install->context, planned->root, err)) &&
          fill_store(install, available, err) && assemble(install, err))) {
        if (!install->change.satisfied_by || err->kind == CE_INTERRUPTED)
            return false;
        ce_log(install->context, CE_NOTICE,
               "going on with the tree in %s, as no new one can be made: %s",
               install->change.satisfied_by->root, err->message);
    }
    return ce_store_save_to_cache(install->context, &install->result->toolkit, &install->restored,
                                  err);
}

/* Notes in the home who uses the toolkit. A lock is its project's alone, so it sets no default. */
static bool note_users(const struct install *install, struct ce_error *err)
{
    const struct ce_context *context = install->context;
    const struct ce_install_request *request = install->request;
    const struct ce_toolkit *toolkit = &install->result->toolkit;
    ce_prefix_note_use(context, toolkit);
    if (!install->session || request->prefix)
        return true;
    if (request->locked)
        return ce_project_note_use(context, request->lock_path, toolkit, err);
    return toolkit->contents.platform != ce_platform_native() ||
           ce_default_set_if_none(context, toolkit->contents.release, err);
}

bool ce_install(const struct ce_context *context, const struct ce_install_request *request,
                struct ce_installation *result, struct ce_error *err)
{
    if (!request->platform->target ||
        (ce_platform_native()->windows && !request->platform->windows)) {
        ce_error_set(err, CE_USAGE, "toolkits for %s can be planned but not installed here",
                     request->platform->name);
        return ce_hint(err, "add --dry-run to list the archives");
    }
    struct ce_home_session session;
    struct install install = {.context = context, .request = request, .result = result};
    *result = (struct ce_installation){0};
    bool shares;
    if (!ce_link_mode_shares(context->arena, &shares, err))
        return false;
    if (ce_home_begin(context, &session, err))
        install.session = &session;
    else
        install.no_session = *err;
    bool ok = (install.session || err->kind == CE_DENIED || err->kind == CE_NO_SPACE) &&
              ce_try_sources(context, request, "install", install_from, &install, err) &&
              note_users(&install, err);
    ce_home_end(&session);
    return ok;
}

static bool plan_with_addresses(void *user, const struct ce_release_contents *available,
                                struct ce_error *err)
{
    struct install *install = user;
    if (!plan(install, available, err))
        return false;
    struct ce_toolkit_parts parts =
        ce_toolkit_parts(install->context->arena, &install->result->toolkit);
    CE_EACH (part, &parts) {
        CE_EACH (archive, &part->archives) {
            const struct ce_source *source = ce_source_named(archive->source);
            struct ce_archives one = {.items = archive, .count = 1};
            if (source && !source->locate(install->context, &one, NULL, err))
                return false;
        }
    }
    return true;
}

bool ce_install_plan(const struct ce_context *context, const struct ce_install_request *request,
                     struct ce_installation *result, struct ce_error *err)
{
    struct install install = {.context = context, .request = request, .result = result};
    *result = (struct ce_installation){0};
    return ce_try_sources(context, request, request->afresh ? "lock" : "install",
                          plan_with_addresses, &install, err);
}

static bool take_available(void *user, const struct ce_release_contents *available,
                           struct ce_error *err)
{
    (void)err;
    *(struct ce_release_contents *)user = *available;
    return true;
}

bool ce_install_available(const struct ce_context *context,
                          const struct ce_install_request *request,
                          struct ce_release_contents *available, struct ce_error *err)
{
    return ce_try_sources(context, request, "list", take_available, available, err);
}
