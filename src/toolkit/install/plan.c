#include "cudaenv/toolkit/plan.h"

#include "companion.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"

#define STATIC "static"

struct selection {
    const struct ce_context *context;
    struct ce_arena *arena;
    const struct ce_release_contents *available;
    struct ce_components known;
    struct ce_strings in_source;
    struct ce_strings with; /* short names from here on */
    struct ce_strings without;
    struct ce_strings chosen;
};

static struct ce_component describe(struct selection *selection, const char *name)
{
    return ce_component_named(selection->arena, &selection->known, name);
}

static bool fail_unknown(struct selection *selection, const char *typed, struct ce_error *err)
{
    struct ce_strings names = {0};
    CE_EACH (name, &selection->in_source)
        CE_PUSH(selection->arena, &names, *name);
    CE_PUSH(selection->arena, &names, STATIC);
    CE_EACH (component, &selection->known)
        if (component->companion || ce_strings_has(&selection->in_source, component->name))
            CE_EACH (alias, &component->aliases)
                CE_PUSH(selection->arena, &names, *alias);
    ce_error_set(err, CE_FAILED, "there is no component '%s'", typed);
    return ce_hint(err, "did you mean %s? 'cudaenv list --components %s' shows them all",
                   ce_nearest(selection->arena, ce_lower(selection->arena, typed), &names),
                   ce_version_show(selection->available->release).text);
}

static bool translate(struct selection *selection, const struct ce_strings *typed,
                      struct ce_strings *names, struct ce_error *err)
{
    CE_EACH (word, typed) {
        struct ce_component component = describe(selection, *word);
        if (!component.aliases.count && !ce_equal(component.name, STATIC) &&
            !ce_strings_has(&selection->in_source, component.name))
            return fail_unknown(selection, *word, err);
        ce_strings_add_once(selection->arena, names, component.name);
    }
    return true;
}

/* The component in --without that `name` is or cannot work without, or NULL. */
static const char *excluded_by(struct selection *selection, const char *name)
{
    CE_EACH (excluded, &selection->without)
        if (ce_equal(*excluded, name))
            return *excluded;
    struct ce_strings needs = describe(selection, name).needs;
    const char *found = NULL;
    CE_EACH (need, &needs)
        if (!found && ce_strings_has(&selection->in_source, *need))
            found = excluded_by(selection, *need);
    return found;
}

static void choose(struct selection *selection, const char *name)
{
    if (!ce_strings_has(&selection->in_source, name) || ce_strings_has(&selection->chosen, name))
        return;
    CE_PUSH(selection->arena, &selection->chosen, name);
    struct ce_strings needs = describe(selection, name).needs;
    CE_EACH (need, &needs)
        choose(selection, *need);
}

static bool choose_required(struct selection *selection, const char *name, struct ce_error *err)
{
    const char *blocked = excluded_by(selection, name);
    struct ce_component component = describe(selection, name);
    struct ce_version_text release = ce_version_show(selection->available->release);
    if (component.profile == CE_PROFILE_NEVER) {
        ce_error_set(err, CE_FAILED, "cudaenv installs no part of the driver");
        return ce_hint(err, "the driver needs root; install it with your system's packages");
    }
    if (blocked) {
        if (ce_equal(name, blocked))
            ce_error_set(err, CE_USAGE, "%s is %s", name,
                         ce_equal(name, "nvcc") ? "part of every toolkit"
                                                : "in both --with and --without");
        else
            ce_error_set(err, CE_USAGE, "%s cannot be installed without %s", name, blocked);
        return ce_hint(err, "take %s out of --without", blocked);
    }
    if (!ce_strings_has(&selection->in_source, name) && !component.split &&
        !ce_equal(component.name, STATIC)) {
        ce_error_set(err, CE_NOT_FOUND, "%s has no %s for %s", release.text, name,
                     selection->available->platform->name);
        return ce_hint(err, "'cudaenv list --components %s' shows what it has", release.text);
    }
    choose(selection, name);
    return true;
}

static void choose_unless_excluded(struct selection *selection, const char *name)
{
    const char *blocked = excluded_by(selection, name);
    if (!blocked)
        choose(selection, name);
    else if (!ce_equal(blocked, name))
        ce_log(selection->context, CE_NOTICE, "leaving out %s, which needs %s", name, blocked);
}

/* Every release has the math libraries and NVRTC, so a source without them is worth a word. */
static void choose_profile(struct selection *selection, enum ce_profile profile)
{
    struct ce_strings lacking = {0};
    CE_EACH (component, &selection->known) {
        if (component->profile > profile)
            continue;
        if (ce_strings_has(&selection->in_source, component->name))
            choose_unless_excluded(selection, component->name);
        else if ((component->math || ce_equal(component->name, "nvrtc")) &&
                 !excluded_by(selection, component->name))
            CE_PUSH(selection->arena, &lacking, component->name);
    }
    if (lacking.count)
        ce_log(selection->context, CE_NOTICE, "the %s source has no %s for CUDA %s",
               selection->available->source, ce_join(selection->arena, &lacking, ", "),
               ce_version_show(selection->available->release).text);
}

static bool select_components(struct selection *selection, const struct ce_install_request *request,
                              const struct ce_toolkit *installed, struct ce_error *err)
{
    if (!translate(selection, &request->with, &selection->with, err) ||
        !translate(selection, &request->without, &selection->without, err) ||
        !choose_required(selection, "nvcc", err))
        return false;
    CE_EACH (name, &selection->with)
        if (!choose_required(selection, *name, err) &&
            !(request->takes_what_there_is && err->kind == CE_NOT_FOUND))
            return false;
    if (request->profile_given || !installed)
        choose_profile(selection, request->profile_given ? request->profile : CE_PROFILE_DEFAULT);
    struct ce_strings present =
        installed ? ce_archives_components(selection->arena, &installed->contents.archives)
                  : (struct ce_strings){0};
    CE_EACH (name, &present) {
        if (excluded_by(selection, *name))
            choose_unless_excluded(selection, *name);
        else if (!choose_required(selection, *name, err))
            return false;
    }
    return true;
}

bool ce_plan(const struct ce_context *context, const struct ce_install_request *request,
             const struct ce_release_contents *available, const struct ce_toolkit *installed,
             struct ce_toolkit *planned, struct ce_error *err)
{
    struct ce_release_contents whole = *available;
    *planned = (struct ce_toolkit){
        .contents =
            {available->source, available->platform, available->release, {0}, available->installer},
        .root = ce_toolkit_folder(context, available->platform, available->release),
        .host_compiler = installed ? installed->host_compiler : NULL,
    };
    if (request->host_compiler)
        planned->host_compiler =
            ce_equal(request->host_compiler, "auto") ? NULL : request->host_compiler;
    if (request->locked) {
        planned->contents = request->locked->contents;
        planned->without_static = request->locked->without_static;
        return true;
    }
    ce_store_drop_empty(context, &whole.archives);
    if (!ce_companions_add(context, request, installed, &whole, err))
        return false;
    struct selection selection = {
        .context = context,
        .arena = context->arena,
        .available = &whole,
        .known = ce_components_load(context->arena),
        .in_source = ce_archives_components(context->arena, &whole.archives),
    };
    if (!select_components(&selection, request, installed, err))
        return false;
    planned->without_static =
        ce_strings_has(&selection.without, STATIC) ||
        (installed && installed->without_static && !ce_strings_has(&selection.with, STATIC));
    CE_EACH (in_source, &whole.archives) {
        struct ce_archive archive = *in_source;
        archive.without_static =
            planned->without_static && (describe(&selection, archive.component).math ||
                                        describe(&selection, archive.component).companion);
        bool only_static = strstr(ce_path_name(archive.file), "-static-");
        if (ce_strings_has(&selection.chosen, archive.component) &&
            !(archive.without_static && only_static))
            CE_PUSH(context->arena, &planned->contents.archives, archive);
    }
    return true;
}
