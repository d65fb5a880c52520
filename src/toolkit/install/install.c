#include "cudaenv/toolkit/install.h"

#include "assemble.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/choice.h"
#include "download/fill.h"

struct attempt {
    const struct ce_context *context;
    const struct ce_install_request *request;
    struct ce_home_session *session;
    struct ce_release_contents available;
    struct ce_installation *result;
};

typedef bool attempt_step(struct attempt *attempt, struct ce_error *err);

static bool gives_way(const struct ce_error *err)
{
    return err->kind == CE_UNREACHABLE || err->kind == CE_NOT_FOUND || err->kind == CE_DENIED;
}

static bool fail_everywhere(const struct attempt *attempt, const struct ce_strings *causes,
                            const char *hint, struct ce_error *err)
{
    struct ce_arena *arena = attempt->context->arena;
    const struct ce_install_request *request = attempt->request;
    struct ce_versions known = ce_sources_releases(arena, &request->sources, request->platform);
    struct ce_version match;
    ce_error_set(err, CE_FAILED, "%s", ce_join(arena, causes, "; "));
    const struct ce_source *other =
        ce_source_with_release(arena, request->version, request->platform);
    bool listed = ce_versions_newest(&known, request->version, &match);
    if (!listed && other)
        return ce_hint(err, "'--source %s' has it", other->name);
    if (known.count && !listed)
        return ce_hint(err, "did you mean %s? 'cudaenv list --available' shows every release",
                       ce_versions_nearest(arena, &known, request->version));
    return ce_hint(err, "%s",
                   hint ? hint : "check CUDAENV_SOURCES, CUDAENV_MIRROR and CUDAENV_CONDA_CHANNEL");
}

static bool with_the_one_given(struct attempt *attempt, struct ce_error *err)
{
    const struct ce_install_request *request = attempt->request;
    attempt->available =
        request->locked ? request->locked->contents
                        : (struct ce_release_contents){.source = ce_source_of_installers()->name,
                                                       .platform = request->platform,
                                                       .installer = request->installer};
    return request->locked || ce_source_of_installers()->find_release(
                                  attempt->context, request->version, &attempt->available, err);
}

static bool with_each_source(struct attempt *attempt, attempt_step *step, struct ce_error *err)
{
    const struct ce_context *context = attempt->context;
    const struct ce_sources *sources = &attempt->request->sources;
    struct ce_strings causes = {0};
    const char *hint = NULL;
    if (attempt->request->locked || attempt->request->installer.file)
        return with_the_one_given(attempt, err) && (!step || step(attempt, err));
    CE_EACH (source, sources) {
        attempt->available = (struct ce_release_contents){.source = (*source)->name,
                                                          .platform = attempt->request->platform,
                                                          .installer = attempt->request->installer};
        bool in_source =
            (*source)->find_release(context, attempt->request->version, &attempt->available, err);
        if (in_source && causes.count)
            ce_log(context, CE_NOTICE, "falling back to %s (%s)", (*source)->name,
                   causes.items[causes.count - 1]);
        if (in_source && (!step || step(attempt, err)))
            return true;
        if (!gives_way(err))
            return false;
        CE_PUSH(context->arena, &causes,
                ce_format(context->arena, "%s: %s", (*source)->name, err->message));
        if (!hint && *err->hint)
            hint = ce_copy(context->arena, err->hint);
    }
    return fail_everywhere(attempt, &causes, hint, err);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? ce_equal(a, b) : a == b;
}

static bool same_toolkit(const struct ce_toolkit *a, const struct ce_toolkit *b)
{
    const struct ce_archives *ours = &a->contents.archives, *theirs = &b->contents.archives;
    bool same = ours->count == theirs->count && a->without_static == b->without_static &&
                same_text(a->host_compiler, b->host_compiler);
    for (size_t i = 0; same && i < ours->count; i++)
        same = ce_digest_equal(&ours->items[i].sha256, &theirs->items[i].sha256) &&
               ce_equal(ours->items[i].component, theirs->items[i].component);
    return same;
}

static bool is_satisfied(const struct attempt *attempt, const struct ce_toolkit *installed)
{
    struct ce_toolkit planned;
    struct ce_error ignored;
    return !attempt->request->profile_given &&
           ce_plan(attempt->context, attempt->request, &installed->contents, installed, &planned,
                   &ignored) &&
           same_toolkit(&planned, installed);
}

/* Sources differ in their static libraries, so only the user moves a toolkit to another. */
static bool refuse_other_source(const struct attempt *attempt, const struct ce_toolkit *installed,
                                struct ce_error *err)
{
    if (ce_is_adopted(&installed->contents)) {
        ce_error_set(err, CE_FAILED,
                     "the adopted toolkit in %s has that version, and is never changed",
                     installed->root);
        return ce_hint(
            err, "'cudaenv uninstall %s' forgets it, which makes room for one of cudaenv's own",
            ce_version_show(installed->contents.release).text);
    }
    ce_error_set(err, CE_NOT_FOUND,
                 "%s has the source '%s', and --source %s would replace all of it",
                 ce_version_show(installed->contents.release).text, installed->contents.source,
                 attempt->available.source);
    return ce_hint(err, "add '--source %s' if you want that", attempt->available.source);
}

static bool plan(struct attempt *attempt, struct ce_error *err)
{
    struct ce_installation *result = attempt->result;
    struct ce_toolkit installed = {0};
    bool present =
        !attempt->request->afresh && ce_toolkit_open(attempt->context, attempt->available.platform,
                                                     attempt->available.release, &installed, err);
    if (!present && !attempt->request->afresh && err->kind != CE_NOT_FOUND &&
        err->kind != CE_INTEGRITY)
        return false;
    *result = (struct ce_installation){.toolkit = installed, .existed = present};
    if (present && attempt->request->locked && ce_is_adopted(&installed.contents))
        return refuse_other_source(attempt, &installed, err);
    if (present && !ce_equal(installed.contents.source, attempt->available.source) &&
        !attempt->request->sources_given && !attempt->request->locked)
        return is_satisfied(attempt, &installed) || refuse_other_source(attempt, &installed, err);
    if (!ce_plan(attempt->context, attempt->request, &attempt->available,
                 present ? &installed : NULL, &result->toolkit, err))
        return false;
    result->changed = !present || !same_toolkit(&result->toolkit, &installed);
    result->toolkit.bytes = installed.bytes;
    return true;
}

static bool plan_with_addresses(struct attempt *attempt, struct ce_error *err)
{
    if (!plan(attempt, err))
        return false;
    CE_EACH (archive, &attempt->result->toolkit.contents.archives) {
        const struct ce_source *source = ce_source_named(archive->source);
        struct ce_archives one = {.items = archive, .count = 1};
        if (source && !source->locate(attempt->context, &one, NULL, err))
            return false;
    }
    return true;
}

static bool install(struct attempt *attempt, struct ce_error *err)
{
    const struct ce_context *context = attempt->context;
    struct ce_installation *result = attempt->result;
    const struct ce_release_contents *contents = &result->toolkit.contents;
    if (!plan(attempt, err))
        return false;
    if (!result->changed)
        return ce_store_save_to_cache(context, attempt->session, contents, err);
    if (!ce_store_restore_cached(context, attempt->session, contents, err))
        return false;
    struct ce_archives lacking = ce_store_lacks(context, &contents->archives);
    ce_log(context, CE_STATUS, "%s CUDA %s from %s: %s%zu components, %s to %s",
           result->existed ? "Changing" : "Installing", ce_version_show(contents->release).text,
           contents->source, ce_archives_need_installer(&lacking) ? "up to " : "",
           ce_archives_components(context->arena, &contents->archives).count,
           ce_archives_show_size(context->arena, &lacking),
           contents->installer.file ? "read" : "download");
    if (!ce_store_fill(context, attempt->session, contents, CE_CHECK_METADATA, &result->downloaded,
                       err))
        return false;
    /* Only now is it known what an installer has. */
    if (ce_archives_need_installer(&lacking) && !plan(attempt, err))
        return false;
    if (ce_assemble(context, attempt->session, &result->toolkit, err))
        return ce_store_save_to_cache(context, attempt->session, contents, err);
    if (gives_way(err))
        err->kind = CE_FAILED;
    return false;
}

/* An installed toolkit's own source is tried first. Offline, a newer patch is out of reach, so the
 * one that is installed is what the version means. */
static struct ce_install_request settle(const struct ce_context *context,
                                        const struct ce_install_request *request)
{
    struct ce_install_request settled = *request;
    struct ce_toolkit installed;
    struct ce_error ignored;
    if (request->locked || request->installer.file || request->afresh ||
        (request->version.count < 2 && !context->offline) ||
        !ce_toolkit_open(context, request->platform, request->version, &installed, &ignored))
        return settled;
    if (context->offline)
        settled.version = installed.contents.release;
    settled.sources = (struct ce_sources){0};
    for (int own = 1; own >= 0; own--)
        CE_EACH (source, &request->sources)
            if (ce_equal((*source)->name, installed.contents.source) == own)
                CE_PUSH(context->arena, &settled.sources, *source);
    return settled;
}

static bool run(struct attempt attempt, const char *verb, attempt_step *step,
                struct ce_release_contents *available, struct ce_error *err)
{
    struct ce_install_request request = settle(attempt.context, attempt.request);
    attempt.request = &request;
    if (!with_each_source(&attempt, step, err))
        return err->kind != CE_INTERRUPTED &&
               ce_wrap(err, "cannot %s CUDA %s", verb,
                       request.installer.file ? "from that file"
                                              : ce_version_show(request.version).text);
    if (available)
        *available = attempt.available;
    return true;
}

bool ce_install_available(const struct ce_context *context,
                          const struct ce_install_request *request,
                          struct ce_release_contents *available, struct ce_error *err)
{
    return run((struct attempt){.context = context, .request = request}, "list", NULL, available,
               err);
}

bool ce_install_plan(const struct ce_context *context, const struct ce_install_request *request,
                     struct ce_installation *result, struct ce_error *err)
{
    return run((struct attempt){.context = context, .request = request, .result = result},
               request->afresh ? "lock" : "install", plan_with_addresses, NULL, err);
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
    bool ok = ce_home_begin(context, &session, err) &&
              run((struct attempt){.context = context,
                                   .request = request,
                                   .session = &session,
                                   .result = result},
                  "install", install, NULL, err) &&
              (request->platform != ce_platform_native() ||
               ce_default_set_if_none(context, result->toolkit.contents.release, err));
    ce_home_end(&session);
    return ok;
}

static bool match_one(const struct ce_context *context, const struct ce_platform *platform,
                      struct ce_version wanted, struct ce_version *release, struct ce_error *err)
{
    struct ce_versions installed;
    struct ce_strings matches = {0};
    if (!ce_toolkit_releases(context, platform, &installed, err))
        return false;
    if (!ce_toolkit_match(context, platform, wanted, release, err))
        return ce_hint(err, "'cudaenv list' shows what is");
    CE_EACH (each, &installed)
        if (ce_version_matches(wanted, *each))
            CE_PUSH(context->arena, &matches, ce_copy(context->arena, ce_version_show(*each).text));
    if (matches.count == 1)
        return true;
    ce_error_set(err, CE_FAILED, "%s matches several toolkits: %s", ce_version_show(wanted).text,
                 ce_join(context->arena, &matches, ", "));
    return ce_hint(err, "give the whole version");
}

bool ce_uninstall(const struct ce_context *context, const struct ce_platform *platform,
                  struct ce_version wanted, struct ce_version *removed, struct ce_error *err)
{
    struct ce_home_session session;
    bool ok =
        ce_home_begin(context, &session, err) &&
        match_one(context, platform, wanted, removed, err) &&
        ce_home_retire(context, &session, ce_toolkit_folder(context, platform, *removed), err) &&
        ce_default_drop_if_stale(context, err);
    ce_home_end(&session);
    return ok;
}
