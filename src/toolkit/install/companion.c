#include "companion.h"

#include "cudaenv/core/text.h"

bool ce_companion_matches(const char *wanted, const char *version)
{
    const char *rest = ce_after(version, wanted);
    return rest && (!*wanted || !*rest || *rest == '.');
}

bool ce_companion_lacking(struct ce_arena *arena, const char *component, const char *version,
                          const struct ce_release_contents *offer, const struct ce_strings *others,
                          struct ce_error *err)
{
    return ce_fail(err, CE_NOT_FOUND, "no %s%s%s for CUDA %u on %s%s%s", component,
                   *version ? " " : "", version, offer->release.part[0], offer->platform->name,
                   others->count && *version ? "; there is " : "",
                   *version ? ce_join(arena, others, ", ") : "");
}

static bool has(const struct ce_archives *archives, const char *component, const char *version)
{
    CE_EACH (archive, archives)
        if (ce_equal(archive->component, component) &&
            ce_companion_matches(version, archive->version))
            return true;
    return false;
}

/* The toolkit's own source comes first. NVIDIA has no manifests of NCCL. */
static bool obtain(const struct ce_context *context, const struct ce_install_request *request,
                   const char *component, const char *version, struct ce_release_contents *offer,
                   struct ce_error *err)
{
    const struct ce_source *own =
        offer->source == &ce_source_conda ? &ce_source_conda : &ce_source_nvidia;
    const struct ce_source *other = own == &ce_source_conda ? &ce_source_nvidia : &ce_source_conda;
    bool allowed = false;
    CE_EACH (source, &request->sources)
        allowed |= *source == other;
    if (ce_equal(component, "nccl"))
        return ce_source_conda.companion(context, component, version, offer, err);
    if (own->companion(context, component, version, offer, err))
        return true;
    const char *cause = ce_format(context->arena, "%s: %s", own->name, err->message);
    if (!allowed || (err->kind != CE_NOT_FOUND && err->kind != CE_UNREACHABLE))
        return false;
    if (!other->companion(context, component, version, offer, err))
        return ce_wrap(err, "%s; %s", cause, other->name);
    ce_log(context, CE_NOTICE, "taking %s from %s (%s)", component, other->name, cause);
    return true;
}

static bool add_named(const struct ce_context *context, const struct ce_install_request *request,
                      const char *word, const struct ce_archives *present,
                      struct ce_release_contents *offer, struct ce_error *err)
{
    struct ce_components known = ce_components_load(context->arena);
    struct ce_component component = ce_component_named(context->arena, &known, word);
    const char *version = strchr(word, '@') ? strchr(word, '@') + 1 : "";
    if (strchr(word, '@') && (!component.companion || !*version ||
                              version[strspn(version, "0123456789.")] || *version == '.')) {
        ce_error_set(err, CE_USAGE, "'%s' is not a library with its version", word);
        return ce_hint(err, "cudnn, cutensor, cusparselt and nccl take one, as in cudnn@9.8");
    }
    if (has(&offer->archives, component.name, "") &&
        !has(&offer->archives, component.name, version))
        return ce_fail(err, CE_USAGE, "--with names two versions of %s", component.name);
    if (!component.companion || has(&offer->archives, component.name, "") ||
        has(present, component.name, version) ||
        obtain(context, request, component.name, version, offer, err))
        return true;
    if (err->kind == CE_NOT_FOUND && request->takes_what_there_is) {
        ce_log(context, CE_NOTICE, "%s", err->message);
        return true;
    }
    /* Another source of the toolkit would be no help. */
    err->kind = err->kind == CE_INTERRUPTED ? CE_INTERRUPTED : CE_FAILED;
    return false;
}

bool ce_companions_add(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_toolkit *installed, struct ce_release_contents *offer,
                       struct ce_error *err)
{
    struct ce_components known = ce_components_load(context->arena);
    struct ce_archives present = installed ? installed->contents.archives : (struct ce_archives){0},
                       offered = offer->archives;
    offer->archives = (struct ce_archives){0};
    CE_EACH (archive, &offered)
        if (!ce_component_named(context->arena, &known, archive->component).companion)
            CE_PUSH(context->arena, &offer->archives, *archive);
    CE_EACH (word, &request->with)
        if (!add_named(context, request, *word, &present, offer, err))
            return false;
    struct ce_strings renewed = ce_archives_components(context->arena, &offer->archives);
    CE_EACH (archive, &present)
        if (ce_component_named(context->arena, &known, archive->component).companion &&
            !ce_strings_has(&renewed, archive->component))
            CE_PUSH(context->arena, &offer->archives, *archive);
    return true;
}
