#include "companion.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/source.h"
#include "toolkit/source/companion_version.h"

#include <assert.h>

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

bool ce_companions_add(const struct ce_context *context, const struct ce_install_request *request,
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
