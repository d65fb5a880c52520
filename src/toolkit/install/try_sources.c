#include "try_sources.h"

#include "cudaenv/core/text.h"
#include "toolkit/source/mirror_index.h"

bool ce_source_gives_way(const struct ce_error *err)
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
                     ce_source_step *step, void *user, struct ce_error *err)
{
    struct ce_release_contents available;
    struct ce_strings causes = {0};
    const char *hint = NULL;
    bool found_before = false;
    if (request->locked)
        return step(user, &request->locked->contents, err);
    if (request->installer.file)
        return find_release(context, request, ce_source_of_installers(), &available, err) &&
               step(user, &available, err);
    CE_EACH (source, &request->sources) {
        bool found = find_release(context, request, *source, &available, err);
        if (found && causes.count)
            ce_log(context, CE_NOTICE, "falling back to %s (%s)", (*source)->name,
                   causes.items[causes.count - 1]);
        if (found && step(user, &available, err))
            return true;
        if (!ce_source_gives_way(err))
            return false;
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

bool ce_try_sources(const struct ce_context *context, const struct ce_install_request *request,
                    const char *verb, ce_source_step *step, void *user, struct ce_error *err)
{
    struct ce_install_request adjusted = *request;
    prefer_installed(context, &adjusted);
    bool is_decided = request->locked || request->installer.file || request->allowed.count ||
                      request->version.count > 1;
    if ((is_decided ||
         ce_mirror_newest(context, &adjusted.sources, request->platform, &adjusted.version, err)) &&
        try_each(context, &adjusted, step, user, err))
        return true;
    if (err->kind == CE_INTERRUPTED)
        return false;
    if (request->installer.file)
        return ce_wrap(err, "cannot %s CUDA from that file", verb);
    return ce_wrap(err, "cannot %s CUDA %s", verb, ce_version_show(adjusted.version).text);
}
