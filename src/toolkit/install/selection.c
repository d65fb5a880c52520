#include "selection.h"

#include "cudaenv/core/text.h"

#include <assert.h>

#define STATIC "static"

struct selector {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_release_contents *available;
    struct ce_components known;
    bool runtime;
    /* These hold short names. */
    struct ce_strings in_source;
    struct ce_strings without;
    struct ce_strings chosen;
};

static struct selector new_selector(const struct ce_context *context,
                                    const struct ce_release_contents *available)
{
    return (struct selector){
        .context = context,
        .arena = context->arena,
        .available = available,
        .known = ce_components_load(context->arena),
        .in_source = ce_archives_components(context->arena, &available->archives),
    };
}

static struct ce_component describe(struct selector *selector, const char *name)
{
    return ce_component_named(selector->arena, &selector->known, name);
}

static bool fail_unknown(struct selector *selector, const char *typed, struct ce_error *err)
{
    struct ce_strings names = {0};
    CE_EACH (name, &selector->in_source)
        CE_PUSH(selector->arena, &names, *name);
    CE_PUSH(selector->arena, &names, STATIC);
    CE_EACH (component, &selector->known)
        if (component->companion || ce_strings_has(&selector->in_source, component->name))
            CE_EACH (alias, &component->aliases)
                CE_PUSH(selector->arena, &names, *alias);
    ce_error_set(err, CE_FAILED, "there is no component '%s'", typed);
    return ce_hint(err, "did you mean %s? 'cudaenv list --components %s' shows them all",
                   ce_nearest(selector->arena, ce_lower(selector->arena, typed), &names),
                   ce_version_show(selector->available->release).text);
}

static bool fail_lacking(struct selector *selector, const char *name, struct ce_error *err)
{
    struct ce_version_text release = ce_version_show(selector->available->release);
    ce_error_set(err, CE_NOT_FOUND, "%s has no %s for %s", release.text, name,
                 selector->available->platform->name);
    return ce_hint(err, "'cudaenv list --components %s' shows what it has", release.text);
}

static bool to_short_names(struct selector *selector, const struct ce_strings *typed,
                           struct ce_strings *names, struct ce_error *err)
{
    CE_EACH (word, typed) {
        struct ce_component component = describe(selector, *word);
        if (!component.aliases.count && !ce_equal(component.name, STATIC) &&
            !ce_strings_has(&selector->in_source, component.name))
            return fail_unknown(selector, *word, err);
        ce_strings_add_once(selector->arena, names, component.name);
    }
    return true;
}

/* Returns the component in --without that `name` is or cannot work without, or NULL. */
static const char *excluded_by(struct selector *selector, const char *name)
{
    if (ce_strings_has(&selector->without, name))
        return name;
    struct ce_strings needs = describe(selector, name).needs;
    const char *found = NULL;
    CE_EACH (need, &needs)
        if (!found && ce_strings_has(&selector->in_source, *need))
            found = excluded_by(selector, *need);
    return found;
}

static void choose(struct selector *selector, const char *name)
{
    if (!ce_strings_has(&selector->in_source, name) || ce_strings_has(&selector->chosen, name))
        return;
    CE_PUSH(selector->arena, &selector->chosen, name);
    struct ce_strings needs = describe(selector, name).needs;
    CE_EACH (need, &needs)
        if (!selector->runtime || describe(selector, *need).runtime)
            choose(selector, *need);
}

/* Returns the one component that a toolkit of this kind always has. */
static const char *core_of(const struct selector *selector)
{
    return selector->runtime ? "cudart" : "nvcc";
}

static bool choose_required(struct selector *selector, const char *name, struct ce_error *err)
{
    assert(name);
    const char *blocked = excluded_by(selector, name);
    struct ce_component component = describe(selector, name);
    if (component.profile == CE_PROFILE_NEVER) {
        ce_error_set(err, CE_FAILED, "cudaenv installs no part of the driver");
        return ce_hint(err, "the driver needs root; install it with your system's packages");
    }
    if (blocked) {
        if (!ce_equal(name, blocked))
            ce_error_set(err, CE_USAGE, "%s cannot be installed without %s", name, blocked);
        else if (ce_equal(name, core_of(selector)))
            ce_error_set(err, CE_USAGE, "%s is part of every toolkit", name);
        else
            ce_error_set(err, CE_USAGE, "%s is in both --with and --without", name);
        return ce_hint(err, "take %s out of --without", blocked);
    }
    if (!ce_strings_has(&selector->in_source, name) && !component.split && !ce_equal(name, STATIC))
        return fail_lacking(selector, name, err);
    choose(selector, name);
    return true;
}

static void choose_unless_excluded(struct selector *selector, const char *name)
{
    const char *blocked = excluded_by(selector, name);
    if (!blocked)
        choose(selector, name);
    else if (!ce_equal(blocked, name))
        ce_log(selector->context, CE_NOTICE, "leaving out %s, which needs %s", name, blocked);
}

/* Every release has the math libraries and NVRTC, so a source that lacks one gets a notice. */
static void choose_profile(struct selector *selector, enum ce_profile profile)
{
    struct ce_strings lacking = {0};
    CE_EACH (component, &selector->known) {
        if (!ce_profile_holds(profile, component))
            continue;
        if (ce_strings_has(&selector->in_source, component->name))
            choose_unless_excluded(selector, component->name);
        else if ((component->math || ce_equal(component->name, "nvrtc")) &&
                 !excluded_by(selector, component->name))
            CE_PUSH(selector->arena, &lacking, component->name);
    }
    if (lacking.count)
        ce_log(selector->context, CE_NOTICE, "the %s source has no %s for CUDA %s",
               selector->available->source, ce_join(selector->arena, &lacking, ", "),
               ce_version_show(selector->available->release).text);
}

static bool choose_installed(struct selector *selector, const struct ce_toolkit *installed,
                             struct ce_error *err)
{
    struct ce_strings names =
        ce_archives_components(selector->arena, &installed->contents.archives);
    CE_EACH (name, &names) {
        if (excluded_by(selector, *name))
            choose_unless_excluded(selector, *name);
        else if (!choose_required(selector, *name, err))
            return false;
    }
    return true;
}

bool ce_selects_runtime(const struct ce_install_request *request,
                        const struct ce_toolkit *installed)
{
    if (installed && !ce_toolkit_is_runtime(installed))
        return false;
    return request->profile_given ? request->profile == CE_PROFILE_RUNTIME : installed != NULL;
}

/* The default profile would bring the very libraries that --headers is there to avoid. */
bool ce_selects_profile(const struct ce_install_request *request,
                        const struct ce_toolkit *installed, enum ce_profile *profile)
{
    *profile = request->profile_given   ? request->profile
               : request->headers.count ? CE_PROFILE_COMPILER
                                        : CE_PROFILE_DEFAULT;
    return request->profile_given || !installed;
}

bool ce_profile_holds(enum ce_profile profile, const struct ce_component *component)
{
    return profile == CE_PROFILE_RUNTIME ? component->runtime && !component->companion
                                         : component->profile <= profile;
}

bool ce_select_whole(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_release_contents *available,
                     const struct ce_toolkit *installed, struct ce_selection *selection,
                     struct ce_error *err)
{
    struct selector selector = new_selector(context, available);
    struct ce_strings with = {0};
    selector.runtime = ce_selects_runtime(request, installed);
    if (!to_short_names(&selector, &request->with, &with, err) ||
        !to_short_names(&selector, &request->without, &selector.without, err))
        return false;
    if (selector.runtime && (ce_strings_has(&with, "nvcc") || ce_strings_has(&with, STATIC) ||
                             request->headers.count || request->targets.count)) {
        ce_error_set(err, CE_USAGE, "the runtime profile has nothing to build with");
        return ce_hint(err, "use '--profile compiler' for nvcc, headers, static libraries or "
                            "--target; --platform gives another system's runtime");
    }
    if (!choose_required(&selector, core_of(&selector), err))
        return false;
    CE_EACH (name, &with)
        if (!choose_required(&selector, *name, err) &&
            !(request->takes_what_there_is && err->kind == CE_NOT_FOUND))
            return false;
    enum ce_profile profile;
    if (ce_selects_profile(request, installed, &profile))
        choose_profile(&selector, profile);
    if (installed && !choose_installed(&selector, installed, err))
        return false;
    bool was_without_static = installed && installed->without_static;
    *selection = (struct ce_selection){
        .whole = selector.chosen,
        .without_static = ce_strings_has(&selector.without, STATIC) ||
                          (was_without_static && !ce_strings_has(&with, STATIC)),
    };
    return true;
}

/* The headers of one math library include those of the others that it needs. */
static void choose_headers(struct selector *selector, const char *name,
                           struct ce_selection *selection)
{
    if (!ce_strings_has(&selector->in_source, name) || ce_strings_has(&selector->without, name) ||
        ce_strings_has(&selection->whole, name))
        return;
    ce_strings_add_once(selector->arena, &selection->headers, name);
    struct ce_strings needs = describe(selector, name).needs;
    CE_EACH (need, &needs)
        if (describe(selector, *need).math)
            choose_headers(selector, *need, selection);
}

bool ce_select_headers(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_release_contents *available,
                       const struct ce_archives *installed, struct ce_selection *selection,
                       struct ce_error *err)
{
    struct selector selector = new_selector(context, available);
    struct ce_strings names = {0};
    if (!to_short_names(&selector, &request->headers, &names, err) ||
        !to_short_names(&selector, &request->without, &selector.without, err))
        return false;
    CE_EACH (name, &names) {
        struct ce_component component = describe(&selector, *name);
        if (component.tool || component.profile == CE_PROFILE_NEVER || ce_equal(*name, STATIC))
            return ce_fail(err, CE_USAGE, "--headers takes libraries, and %s is none", *name);
        if (ce_strings_has(&selector.without, *name))
            return ce_fail(err, CE_USAGE, "%s is in both --headers and --without", *name);
        if (!ce_strings_has(&selector.in_source, *name) && !request->takes_what_there_is)
            return fail_lacking(&selector, *name, err);
        choose_headers(&selector, *name, selection);
    }
    CE_EACH (archive, installed)
        if (!ce_strings_has(&selector.without, archive->component) &&
            !ce_strings_has(&selection->whole, archive->component))
            ce_strings_add_once(selector.arena, &selection->headers, archive->component);
    return true;
}
