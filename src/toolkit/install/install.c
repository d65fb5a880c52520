#include "cudaenv/toolkit/install/install.h"

#include "assemble.h"
#include "borrow.h"
#include "change.h"
#include "cudaenv/core/text.h"
#include "fill.h"
#include "toolkit/activate/choice.h"
#include "toolkit/catalog/archive.h"
#include "toolkit/home/changes.h"
#include "toolkit/home/projects.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/source.h"

/* Falling back from one source to the next. */

/* A step gets all that one source has of the release, or the contents of the request's lock. */
typedef bool source_step(void *user, const struct ce_release_contents *available,
                         struct ce_error *err);

/* Tells whether this failure of a step sends try_sources on to the next source. */
static bool source_gives_way(const struct ce_error *err)
{
    return err->kind == CE_UNREACHABLE || err->kind == CE_NOT_FOUND || err->kind == CE_DENIED;
}

static bool fail_everywhere(struct ce_arena *arena, const struct ce_install_request *request,
                            const struct ce_strings *causes, const char *hint, struct ce_error *err)
{
    struct ce_versions known = ce_sources_releases(arena, &request->sources, request->platform);
    const struct ce_source *other =
        ce_source_with_release(arena, request->version, request->platform);
    struct ce_version match;
    bool listed = ce_versions_newest(&known, request->version, &match);
    ce_error_set(err, CE_FAILED, "%s", ce_join(arena, causes, "; "));
    if (!listed && other)
        return ce_hint(err, "'--source %s' has it", other->name);
    if (known.count && !listed)
        return ce_hint(err, "did you mean %s? 'cudaenv list --available' shows every release",
                       ce_versions_nearest(arena, &known, request->version));
    return ce_hint(err, "%s",
                   hint ? hint
                        : "check CUDAENV_SOURCES, CUDAENV_MIRROR, CUDAENV_CONDA_CHANNEL and "
                          "CUDAENV_PYPI_INDEX");
}

static bool is_allowed(const struct ce_install_request *request, struct ce_version release)
{
    struct ce_version same;
    return !request->allowed.count || ce_versions_newest(&request->allowed, release, &same);
}

static bool find_release(const struct ce_context *context, const struct ce_install_request *request,
                         const struct ce_source *source, struct ce_release_contents *available,
                         struct ce_error *err)
{
    struct ce_version wanted = request->version;
    *available = (struct ce_release_contents){
        .source = source->name, .platform = request->platform, .installer = request->installer};
    if (request->allowed.count) {
        struct ce_versions releases = source->releases(context->arena, request->platform),
                           allowed = {0};
        CE_EACH (release, &releases)
            if (is_allowed(request, *release))
                ce_versions_add(context->arena, &allowed, *release);
        if (!ce_versions_newest(&allowed, request->version, &wanted))
            return ce_fail(err, CE_NOT_FOUND, "none of its releases runs here");
    }
    return source->find_release(context, wanted, available, err);
}

static bool try_each(const struct ce_context *context, const struct ce_install_request *request,
                     source_step *step, void *user, struct ce_error *err)
{
    struct ce_release_contents available;
    struct ce_strings causes = {0};
    const char *hint = NULL;
    bool found_before = false;
    if (request->locked)
        return step(user, &request->locked->contents, err);
    if (request->installer.file)
        return find_release(context, request, &ce_source_installer, &available, err) &&
               step(user, &available, err);
    CE_EACH (source, &request->sources) {
        bool found = find_release(context, request, *source, &available, err);
        if (found && causes.count)
            ce_log(context, CE_NOTICE, "falling back to %s (%s)", (*source)->name,
                   causes.items[causes.count - 1]);
        if (found && step(user, &available, err))
            return true;
        if (!source_gives_way(err))
            return false;
        if (!found && err->kind != CE_NOT_FOUND)
            ce_outage_add(context->arena, request->outages, (*source)->name, err->message);
        CE_PUSH(context->arena, &causes,
                ce_format(context->arena, "%s: %s", (*source)->name, err->message));
        /* The first source that has the release knows best what is wrong. */
        if (*err->hint && (!hint || (found && !found_before)))
            hint = ce_copy(context->arena, err->hint);
        found_before |= found;
    }
    return fail_everywhere(context->arena, request, &causes, hint, err);
}

/* An installed toolkit's own source is tried first. Offline, a newer patch is out of reach, so the
 * version means the one that is installed. */
static void prefer_installed(const struct ce_context *context, struct ce_install_request *request)
{
    struct ce_toolkit installed;
    struct ce_error ignored;
    if (request->locked || request->installer.file || request->afresh ||
        (request->version.count < 2 && !context->offline) ||
        !ce_toolkit_open(context, request->platform, request->version, &installed, &ignored))
        return;
    if (context->offline && is_allowed(request, installed.contents.release))
        request->version = installed.contents.release;
    struct ce_sources given = request->sources;
    request->sources = (struct ce_sources){0};
    CE_EACH (source, &given)
        if (ce_equal((*source)->name, installed.contents.source))
            CE_PUSH(context->arena, &request->sources, *source);
    CE_EACH (source, &given)
        if (!ce_equal((*source)->name, installed.contents.source))
            CE_PUSH(context->arena, &request->sources, *source);
}

/* Opens the toolkit that the request names parts for. With a profile, a major version alone is
 * rather the description of a toolkit, and means the newest release. */
static bool find_toolkit_to_change(const struct ce_context *context,
                                   const struct ce_install_request *request,
                                   struct ce_toolkit *toolkit)
{
    struct ce_error ignored;
    bool names_parts = request->with.count || request->without.count || request->headers.count ||
                       request->targets.count;
    if (!names_parts || request->locked || request->installer.file || request->afresh ||
        request->version.count < (request->profile_given ? 2 : 1))
        return false;
    bool found = request->prefix ? ce_toolkit_open_at(context, request->prefix, toolkit, &ignored)
                                 : ce_toolkit_open(context, request->platform, request->version,
                                                   toolkit, &ignored);
    return found && !ce_is_adopted(&toolkit->contents) &&
           toolkit->contents.platform == request->platform &&
           ce_version_matches(request->version, toolkit->contents.release) &&
           is_allowed(request, toolkit->contents.release);
}

/* Changes an installed toolkit within its release. Where its own source is not allowed or fails, a
 * step that is given no archives keeps the toolkit's, and borrows all others. */
static bool try_own_source(const struct ce_context *context,
                           const struct ce_install_request *request,
                           const struct ce_toolkit *installed, source_step *step, void *user,
                           struct ce_error *err)
{
    const struct ce_release_contents *contents = &installed->contents;
    struct ce_release_contents available;
    struct ce_error own = {0};
    CE_EACH (source, &request->sources) {
        if (!ce_equal((*source)->name, contents->source))
            continue;
        bool found = find_release(context, request, *source, &available, err);
        if (found && step(user, &available, err))
            return true;
        if (!source_gives_way(err) || (found && !ce_outage_of(request->outages, contents->source)))
            return false;
        ce_outage_add(context->arena, request->outages, contents->source, err->message);
        own = *err;
    }
    available = (struct ce_release_contents){
        .source = contents->source, .platform = contents->platform, .release = contents->release};
    if (step(user, &available, err))
        return true;
    if (*own.message && err->kind == CE_NOT_FOUND)
        *err = own;
    return false;
}

static bool moves_to_other_source(const struct ce_context *context,
                                  const struct ce_install_request *request,
                                  const struct ce_release_contents *installed)
{
    struct ce_versions releases =
        ce_sources_releases(context->arena, &request->sources, request->platform);
    struct ce_version same;
    return request->sources_given && ce_versions_newest(&releases, installed->release, &same) &&
           !ce_equal(request->sources.items[0]->name, installed->source);
}

/* Runs the step with each of the request's sources in turn, until it succeeds or fails for good.
 * An error starts with "cannot VERB CUDA VERSION", and has the cause for each source. */
static bool try_sources(const struct ce_context *context, const struct ce_install_request *request,
                        const char *verb, source_step *step, void *user, struct ce_error *err)
{
    struct ce_install_request adjusted = *request;
    struct ce_toolkit installed;
    bool changes = find_toolkit_to_change(context, request, &installed);
    if (changes)
        adjusted.version = installed.contents.release;
    prefer_installed(context, &adjusted);
    bool is_decided = request->locked || request->installer.file || request->allowed.count ||
                      adjusted.version.count > 1;
    if (changes && !moves_to_other_source(context, &adjusted, &installed.contents)) {
        if (try_own_source(context, &adjusted, &installed, step, user, err))
            return true;
        err->kind = source_gives_way(err) ? CE_FAILED : err->kind;
    } else if ((is_decided || ce_mirror_newest(context, &adjusted.sources, request->platform,
                                               &adjusted.version, err)) &&
               try_each(context, &adjusted, step, user, err)) {
        return true;
    }
    if (err->kind == CE_INTERRUPTED)
        return false;
    if (request->installer.file)
        return ce_wrap(err, "cannot %s CUDA from that file", verb);
    return ce_wrap(err, "cannot %s CUDA %s", verb, ce_version_show(adjusted.version).text);
}

static const struct ce_install_request *with_outages(struct ce_arena *arena,
                                                     const struct ce_install_request *request)
{
    struct ce_install_request *copy = CE_NEW(arena, struct ce_install_request, 1);
    *copy = *request;
    copy->outages = CE_NEW(arena, struct ce_outages, 1);
    return copy;
}

struct install {
    const struct ce_context *context;
    const struct ce_install_request *request;
    /* It is NULL when the home cannot be written to, and `no_session` then says why. */
    struct ce_home_session *session;
    struct ce_error no_session;
    struct ce_toolkit_change change;
    bool mends;                 /* A power cut has damaged the tree that is being changed. */
    bool lender_failed;         /* A new plan would do without a source that has just failed. */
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
    ce_log(context, CE_STATUS, "%s CUDA %s from %s: %s%s, %s to %s",
           install->result->existed ? "Changing" : "Installing",
           ce_version_show(contents->release).text, contents->source,
           ce_archives_need_installer(lacking) ? "up to " : "",
           ce_plural(context->arena,
                     ce_archives_components(context->arena, &contents->archives).count, "component",
                     "components"),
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

static void note_outage(struct install *install, const char *source, const struct ce_error *err)
{
    struct ce_arena *arena = install->context->arena;
    struct ce_archives archives = ce_toolkit_archives(arena, &install->change.planned);
    if (!ce_outage_add(arena, install->request->outages, source, err->message))
        return;
    CE_EACH (archive, &archives)
        install->lender_failed |= archive->borrowed && ce_equal(archive->source, source);
    if (install->lender_failed)
        ce_log(install->context, CE_NOTICE, "taking no parts from %s: %s", source, err->message);
}

static bool fill_store(struct install *install, const struct ce_release_contents *available,
                       struct ce_error *err)
{
    const struct ce_context *context = install->context;
    const struct ce_install_request *request = install->request;
    const struct ce_toolkit *planned = &install->change.planned;
    if (!install->session && !(request->prefix && store_has_all(context, planned))) {
        *err = install->no_session;
        err->kind = source_gives_way(err) ? CE_FAILED : err->kind;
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
    struct ce_filled filled;
    bool ok = ce_store_fill(context, install->session, planned, CE_CHECK_METADATA, &filled, err);
    install->result->downloaded = filled.downloaded;
    if (!ok) {
        if (filled.failed_source && source_gives_way(err))
            note_outage(install, filled.failed_source, err);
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
    if (source_gives_way(err))
        err->kind = CE_FAILED;
    return false;
}

static bool plan_and_install(struct install *install, const struct ce_release_contents *available,
                             struct ce_error *err)
{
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

static bool install_from(void *user, const struct ce_release_contents *available,
                         struct ce_error *err)
{
    struct install *install = user;
    do {
        install->lender_failed = false;
        if (plan_and_install(install, available, err))
            return true;
    } while (install->lender_failed);
    return false;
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
    request = with_outages(context->arena, request);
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
              try_sources(context, request, "install", install_from, &install, err) &&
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
    request = with_outages(context->arena, request);
    struct install install = {.context = context, .request = request, .result = result};
    *result = (struct ce_installation){0};
    return try_sources(context, request, request->afresh ? "lock" : "install", plan_with_addresses,
                       &install, err);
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
    return try_sources(context, with_outages(context->arena, request), "list", take_available,
                       available, err);
}
