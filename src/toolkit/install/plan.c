#include "plan.h"

#include "borrow.h"
#include "cudaenv/core/text.h"
#include "selection.h"
#include "toolkit/home/store.h"
#include "toolkit/source/source.h"

#include <assert.h>

/* Companions are libraries such as cuDNN, which NVIDIA releases apart from CUDA. Each build of one
 * suits every toolkit of a major version. */

static bool has(const struct ce_archives *archives, const char *component, const char *version)
{
    CE_EACH (archive, archives)
        if (ce_equal(archive->component, component) &&
            ce_companion_matches(version, archive->version))
            return true;
    return false;
}

/* The toolkit's own source comes first, and then the others that the request allows. If none of
 * those carries the library at all, as NVIDIA's manifests do not carry NCCL, any source will do. */
static struct ce_sources sources_for(struct ce_arena *arena, const struct ce_sources *allowed,
                                     const struct ce_source *own, const char *component)
{
    struct ce_sources sources = {0}, all = ce_sources_all(arena);
    if (own && ce_source_carries(own, component))
        CE_PUSH(arena, &sources, own);
    CE_EACH (source, allowed)
        if (*source != own && ce_source_carries(*source, component))
            CE_PUSH(arena, &sources, *source);
    if (sources.count)
        return sources;
    CE_EACH (source, &all)
        if (ce_source_carries(*source, component))
            CE_PUSH(arena, &sources, *source);
    return sources;
}

static bool add_from_any_source(const struct ce_context *context,
                                const struct ce_install_request *request, const char *component,
                                const char *version, struct ce_release_contents *contents,
                                struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_sources sources =
        sources_for(arena, &request->sources, ce_source_named(contents->source), component);
    struct ce_strings causes = {0};
    assert(sources.count);
    CE_EACH (source, &sources) {
        if ((*source)->find_companion(context, component, version, contents, err)) {
            if (causes.count)
                ce_log(context, CE_NOTICE, "taking %s from %s (%s)", component, (*source)->name,
                       ce_join(arena, &causes, "; "));
            return true;
        }
        CE_PUSH(arena, &causes, ce_format(arena, "%s: %s", (*source)->name, err->message));
        if (err->kind != CE_NOT_FOUND && err->kind != CE_UNREACHABLE)
            break;
    }
    if (causes.count > 1)
        snprintf(err->message, sizeof err->message, "%s", ce_join(arena, &causes, "; "));
    return false;
}

static bool add_named(const struct ce_context *context, const struct ce_install_request *request,
                      const char *word, const struct ce_archives *present,
                      struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_components known = ce_components_load(context->arena);
    struct ce_component component = ce_component_named(context->arena, &known, word);
    const char *version = strchr(word, '@') ? strchr(word, '@') + 1 : "";
    if (strchr(word, '@') && (!component.companion || !*version ||
                              version[strspn(version, "0123456789.")] || *version == '.')) {
        ce_error_set(err, CE_USAGE, "'%s' is not a library with its version", word);
        return ce_hint(err, "cudnn, cutensor, cusparselt and nccl take one, as in cudnn@9.8");
    }
    if (has(&contents->archives, component.name, "") &&
        !has(&contents->archives, component.name, version))
        return ce_fail(err, CE_USAGE, "--with names two versions of %s", component.name);
    if (!component.companion || has(&contents->archives, component.name, "") ||
        has(present, component.name, version) ||
        add_from_any_source(context, request, component.name, version, contents, err))
        return true;
    if (err->kind == CE_NOT_FOUND && request->takes_what_there_is) {
        ce_log(context, CE_NOTICE, "%s", err->message);
        return true;
    }
    /* Every source was asked, so the caller must not fall back to another one for the toolkit. */
    err->kind = err->kind == CE_INTERRUPTED ? CE_INTERRUPTED : CE_FAILED;
    return false;
}

/* Adds to `contents` the companions that the request names, as "cudnn" or "cudnn@9.8", and those
 * that `installed` has. One that is installed stays as it is unless another version is named. */
static bool companions_add(const struct ce_context *context,
                           const struct ce_install_request *request,
                           const struct ce_toolkit *installed, struct ce_release_contents *contents,
                           struct ce_error *err)
{
    struct ce_components known = ce_components_load(context->arena);
    struct ce_archives present = installed ? installed->contents.archives : (struct ce_archives){0},
                       listed = contents->archives;
    contents->archives = (struct ce_archives){0};
    CE_EACH (archive, &listed)
        if (!ce_component_named(context->arena, &known, archive->component).companion)
            CE_PUSH(context->arena, &contents->archives, *archive);
    CE_EACH (word, &request->with)
        if (!add_named(context, request, *word, &present, contents, err))
            return false;
    struct ce_strings renewed = ce_archives_components(context->arena, &contents->archives);
    CE_EACH (archive, &present)
        if (ce_component_named(context->arena, &known, archive->component).companion &&
            !ce_strings_has(&renewed, archive->component))
            CE_PUSH(context->arena, &contents->archives, *archive);
    return true;
}

struct planner {
    const struct ce_context *context;
    struct ce_arena *arena;
    struct ce_install_request request; /* Its `without` has only components. */
    const struct ce_toolkit *installed;
    struct ce_components known;
    struct ce_selection selection;
    bool runtime;
};

static struct ce_component describe(const struct planner *planner, const char *name)
{
    return ce_component_named(planner->arena, &planner->known, name);
}

/* Adds to `available` the companions among `names`, and those among `present`. */
static bool add_companions(const struct planner *planner, struct ce_strings names,
                           struct ce_archives present, struct ce_release_contents *available,
                           struct ce_error *err)
{
    struct ce_install_request request = planner->request;
    request.with = names;
    return companions_add(planner->context, &request,
                          &(struct ce_toolkit){.contents.archives = present}, available, err);
}

/* Appends to `part` the archives that it takes to have this subset of the named components. */
static void take(const struct planner *planner, const struct ce_release_contents *available,
                 const struct ce_strings *names, enum ce_subset subset,
                 struct ce_release_contents *part)
{
    CE_EACH (each, &available->archives) {
        if (!ce_strings_has(names, each->component))
            continue;
        struct ce_component component = describe(planner, each->component);
        struct ce_archive archive = *each;
        archive.extra = false;
        archive.subset = component.tool ? CE_SUBSET_ALL : subset;
        archive.without_static = archive.subset == CE_SUBSET_ALL &&
                                 planner->selection.without_static &&
                                 (component.math || component.companion);
        if (ce_source_archive_is_needed(&archive))
            CE_PUSH(planner->arena, &part->archives, archive);
    }
}

static struct ce_release_contents emptied(struct ce_release_contents contents)
{
    contents.archives = (struct ce_archives){0};
    return contents;
}

/* A runtime toolkit lacks some archives of its companions, so they are looked up again when it
 * gains a compiler. A name in --with comes first, since it may ask for another version. */
static bool add_whole_companions(const struct planner *planner,
                                 struct ce_release_contents *available, struct ce_error *err)
{
    const struct ce_toolkit *installed = planner->installed;
    struct ce_archives none = {0};
    if (!installed || !ce_toolkit_is_runtime(installed) || planner->runtime)
        return add_companions(planner, planner->request.with,
                              installed ? installed->contents.archives : none, available, err);
    struct ce_strings names = {0}, named = {0};
    struct ce_archives unnamed = {0};
    CE_EACH (word, &planner->request.with) {
        CE_PUSH(planner->arena, &names, *word);
        CE_PUSH(planner->arena, &named, describe(planner, *word).name);
    }
    CE_EACH (archive, &installed->contents.archives)
        if (!ce_strings_has(&named, archive->component))
            CE_PUSH(planner->arena, &unnamed, *archive);
    ce_plan_add_names(planner->arena, &unnamed, &names);
    return add_companions(planner, names, none, available, err);
}

static bool plan_whole(struct planner *planner, struct ce_release_contents available,
                       struct ce_toolkit *planned, struct ce_error *err)
{
    if (!add_whole_companions(planner, &available, err) ||
        !ce_select_whole(planner->context, &planner->request, &available, planner->installed,
                         &planner->selection, err))
        return false;
    planned->contents = emptied(available);
    planned->without_static = planner->selection.without_static;
    take(planner, &available, &planner->selection.whole,
         planner->runtime ? CE_SUBSET_RUNTIME : CE_SUBSET_ALL, &planned->contents);
    return true;
}

static bool plan_headers(struct planner *planner, struct ce_release_contents available,
                         struct ce_toolkit *planned, struct ce_error *err)
{
    const struct ce_release_contents *old =
        planner->installed ? ce_toolkit_addition(planner->installed, available.platform) : NULL;
    struct ce_archives present = old ? old->archives : (struct ce_archives){0};
    struct ce_release_contents part = emptied(available);
    if (!add_companions(planner, planner->request.headers, present, &available, err) ||
        !ce_select_headers(planner->context, &planner->request, &available, &present,
                           &planner->selection, err))
        return false;
    take(planner, &available, &planner->selection.headers, CE_SUBSET_HEADERS, &part);
    if (part.archives.count)
        CE_PUSH(planner->arena, &planned->additions, part);
    return true;
}

/* A target stays with its source. A new one is from the toolkit's own source if that has it, as it
 * may not for a Jetson. */
static bool find_target(const struct planner *planner, const struct ce_release_contents *host,
                        const struct ce_platform *platform, struct ce_release_contents *available,
                        struct ce_error *err)
{
    const struct ce_release_contents *old =
        planner->installed ? ce_toolkit_addition(planner->installed, platform) : NULL;
    struct ce_sources sources = ce_sources_preferring(
        planner->arena, old && !planner->request.sources_given ? old->source : host->source,
        &planner->request.sources);
    struct ce_strings causes = {0};
    CE_EACH (source, &sources) {
        *available = (struct ce_release_contents){.source = (*source)->name, .platform = platform};
        if ((*source)->find_release(planner->context, host->release, available, err))
            return true;
        if (err->kind != CE_NOT_FOUND && err->kind != CE_UNREACHABLE)
            return false;
        CE_PUSH(planner->arena, &causes,
                ce_format(planner->arena, "%s: %s", (*source)->name, err->message));
    }
    ce_error_set(err, CE_NOT_FOUND, "there is no %s for the target %s (%s)",
                 ce_version_show(host->release).text, platform->name,
                 ce_join(planner->arena, &causes, "; "));
    return ce_hint(err, "'cudaenv list --available --platform %s' shows its releases",
                   platform->name);
}

/* A target gets the same libraries as the toolkit. Of its nvcc it needs the headers, which the code
 * that nvcc generates includes. */
static bool plan_target(struct planner *planner, const struct ce_platform *platform,
                        struct ce_toolkit *planned, struct ce_error *err)
{
    struct ce_arena *arena = planner->arena;
    struct ce_archives hosts = {0}, all = ce_toolkit_archives(arena, planned);
    struct ce_strings names = {0}, whole = {0}, headers = ce_words(arena, "nvcc", ""),
                      lacking = {0};
    struct ce_release_contents available;
    CE_EACH (archive, &all)
        if (!describe(planner, archive->component).tool && !ce_equal(archive->component, "nvcc"))
            CE_PUSH(arena, &hosts, *archive);
    ce_plan_add_names(arena, &hosts, &names);
    struct planner lenient = *planner;
    lenient.request.takes_what_there_is = true;
    if (!find_target(planner, &planned->contents, platform, &available, err) ||
        !add_companions(&lenient, names, (struct ce_archives){0}, &available, err))
        return false;
    struct ce_strings in_source = ce_archives_components(arena, &available.archives);
    CE_EACH (archive, &hosts) {
        const char *name = archive->component;
        ce_strings_add_once(arena, archive->subset == CE_SUBSET_HEADERS ? &headers : &whole, name);
        if (!ce_strings_has(&in_source, name) && describe(planner, name).math)
            ce_strings_add_once(arena, &lacking, name);
    }
    if (lacking.count)
        ce_log(planner->context, CE_NOTICE, "the %s source has no %s for %s", available.source,
               ce_join(arena, &lacking, ", "), platform->name);
    /* The two platforms' sources may differ in whether they split these from nvcc and cudart. */
    CE_EACH (component, &planner->known)
        if (component->split && !component->tool && component->profile == CE_PROFILE_COMPILER)
            ce_strings_add_once(arena, &whole, component->name);
    struct ce_release_contents part = emptied(available);
    take(planner, &available, &whole, CE_SUBSET_ALL, &part);
    take(planner, &available, &headers, CE_SUBSET_HEADERS, &part);
    CE_PUSH(arena, &planned->additions, part);
    return true;
}

static bool wants_target(const struct planner *planner, const struct ce_strings *without,
                         const struct ce_platform *platform)
{
    CE_EACH (target, &planner->request.targets)
        if (*target == platform)
            return true;
    return planner->installed && ce_toolkit_has_target(planner->installed, platform) &&
           !ce_strings_has(without, platform->name);
}

static bool plan_targets(struct planner *planner, const struct ce_strings *without,
                         struct ce_toolkit *planned, struct ce_error *err)
{
    const struct ce_platform *host = planned->contents.platform, *platform;
    for (size_t i = 0; (platform = ce_platform_at(i)); i++) {
        if (platform == host || host->windows || !wants_target(planner, without, platform) ||
            plan_target(planner, platform, planned, err))
            continue;
        if (!planner->request.takes_what_there_is || err->kind != CE_NOT_FOUND)
            return false;
        ce_log(planner->context, CE_NOTICE, "%s", err->message);
    }
    return true;
}

bool ce_plan(const struct ce_context *context, const struct ce_install_request *request,
             const struct ce_release_contents *available, const struct ce_toolkit *installed,
             struct ce_toolkit *planned, struct ce_error *err)
{
    *planned = request->locked ? *request->locked : (struct ce_toolkit){0};
    planned->host_compiler = installed ? installed->host_compiler : NULL;
    if (request->host_compiler)
        planned->host_compiler =
            ce_equal(request->host_compiler, "auto") ? NULL : request->host_compiler;
    if (request->locked)
        return ce_borrow_tools(context, request, installed, &planned->contents, err);

    struct planner planner = {.context = context,
                              .arena = context->arena,
                              .request = *request,
                              .installed = installed,
                              .known = ce_components_load(context->arena),
                              .runtime = ce_selects_runtime(request, installed)};
    struct ce_strings without_targets = {0};
    planner.request.without = (struct ce_strings){0};
    CE_EACH (word, &request->without) {
        const struct ce_platform *platform;
        if (ce_platform_find(*word, &platform, err))
            CE_PUSH(planner.arena, &without_targets, platform->name);
        else
            CE_PUSH(planner.arena, &planner.request.without, *word);
    }
    struct ce_release_contents usable = *available;
    if (!ce_borrow_parts(context, &planner.request, installed, &usable, err))
        return false;
    ce_store_drop_empty(context, &usable.archives);
    return plan_whole(&planner, usable, planned, err) &&
           plan_headers(&planner, usable, planned, err) &&
           plan_targets(&planner, &without_targets, planned, err);
}
