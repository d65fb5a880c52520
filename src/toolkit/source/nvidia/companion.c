/* cuDNN, cuTENSOR and cuSPARSELt, each of which has manifests of its own, and Jetson's compat. */
#include "redist.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/core/text.h"
#include "toolkit/source/companion_version.h"

enum {
    COMPONENT,
    LABEL,
    MAJORS,
    SHA256
};

struct labels {
    struct ce_strings suiting;  /* all that the catalog has for this major release */
    struct ce_strings matching; /* those of them that have the wanted version */
    bool listed;                /* the catalog has the version, if only for another major release */
};

static struct labels labels_in_catalog(struct ce_arena *arena, const char *component,
                                       const char *version, unsigned major)
{
    struct ce_table table = ce_embedded_table(arena, "companions.tsv");
    struct labels labels = {0};
    CE_EACH (row, &table) {
        if (!ce_equal(row->items[COMPONENT], component))
            continue;
        const char *label = row->items[LABEL];
        struct ce_strings majors = ce_words(arena, row->items[MAJORS], ",");
        bool suits = ce_strings_has(&majors, ce_format(arena, "%u", major));
        /* A library's own version may have a build number after the label. */
        bool matches = ce_companion_matches(version, label) || ce_companion_matches(label, version);
        labels.listed |= matches;
        if (suits)
            CE_PUSH(arena, &labels.suiting, label);
        if (suits && matches)
            CE_PUSH(arena, &labels.matching, label);
    }
    return labels;
}

static bool find_pin(struct ce_arena *arena, const char *component, const char *label,
                     struct ce_digest *pin)
{
    struct ce_table table = ce_embedded_table(arena, "companions.tsv");
    CE_EACH (row, &table)
        if (ce_equal(row->items[COMPONENT], component) && ce_equal(row->items[LABEL], label))
            return ce_digest_parse(row->items[SHA256], pin);
    return false;
}

/* A whole version is worth a try even where the server has no index page. */
static struct ce_strings labels_on_server(const struct ce_context *context, const char *component,
                                          const char *version)
{
    struct ce_versions published = {0};
    struct ce_strings labels = {0};
    ce_redist_add_published(context, component, &published);
    CE_EACH (each, &published)
        if (ce_companion_matches(version, ce_version_show(*each).text))
            CE_PUSH(context->arena, &labels, ce_copy(context->arena, ce_version_show(*each).text));
    if (!labels.count && ce_split(context->arena, version, '.').count >= 3)
        CE_PUSH(context->arena, &labels, version);
    return labels;
}

static bool add_from_manifest(const struct ce_context *context, const char *component,
                              const char *label, struct ce_release_contents *contents,
                              struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct ce_release_contents all = {.platform = contents->platform, .release = contents->release};
    unsigned major = contents->release.part[0];
    struct ce_digest pin;
    bool pinned = find_pin(arena, component, label, &pin);
    if (!ce_redist_load_product(context, component, label, pinned ? &pin : NULL, &all, err))
        return false;
    CE_EACH (archive, &all.archives) {
        archive->file = ce_format(arena, "../../%s/redist/%s", component, archive->file);
        /* Before 2.3, one archive has a folder of libraries for each CUDA. */
        if (ce_equal(component, "cutensor") && !strstr(archive->file, "_cuda"))
            archive->variant = major == 11 && !contents->release.part[1]
                                   ? "cuda11.0"
                                   : ce_format(arena, "cuda%u", major);
        if (ce_equal(archive->component, component))
            CE_PUSH(arena, &contents->archives, *archive);
    }
    return true;
}

/* The label is the archive's version without its build number, except where the catalog says so. */
bool ce_redist_copy_for_companion(const struct ce_context *context,
                                  const struct ce_archive *archive, unsigned major,
                                  const char *mirror, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *label = ce_copy(arena, ce_version_show(ce_version_prefix(archive->version)).text);
    struct labels labels = labels_in_catalog(arena, archive->component, label, major);
    struct ce_digest pin;
    if (labels.matching.count)
        label = labels.matching.items[0];
    bool pinned = find_pin(arena, archive->component, label, &pin);
    return ce_redist_copy(context, archive->component, label, pinned ? &pin : NULL, mirror, err);
}

/* The toolkit's own manifest lists compat, for the platforms that have it. */
static bool find_compat(const struct ce_context *context, const char *version,
                        struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_release_contents all = {.platform = contents->platform, .release = contents->release};
    if (!ce_redist_load(context, &all, err))
        return false;
    CE_EACH (archive, &all.archives) {
        if (ce_equal(archive->component, "compat") &&
            ce_companion_matches(version, archive->version)) {
            CE_PUSH(context->arena, &contents->archives, *archive);
            return true;
        }
    }
    return ce_companion_fail_missing(context->arena, "compat", version, contents,
                                     &(struct ce_strings){0}, err);
}

/* A mirror seldom has every version, and not every version has every platform. So the best version
 * that is there is taken. */
bool ce_redist_find_companion(const struct ce_context *context, const char *component,
                              const char *version, struct ce_release_contents *contents,
                              struct ce_error *err)
{
    if (ce_equal(component, "compat"))
        return find_compat(context, version, contents, err);
    struct ce_arena *arena = context->arena;
    struct labels labels = labels_in_catalog(arena, component, version, contents->release.part[0]);
    if (!labels.listed && labels.suiting.count)
        labels.matching = labels_on_server(context, component, version);
    struct ce_strings ranked =
        ce_companion_rank(arena, component, contents->release, &labels.matching);
    size_t before = contents->archives.count, absent = 0;
    CE_EACH (label, &ranked) {
        struct ce_error failure;
        if (add_from_manifest(context, component, *label, contents, &failure)) {
            if (contents->archives.count > before)
                return true;
            continue;
        }
        /* If no manifest is there, the best one is the one to name. */
        if (failure.kind != CE_NOT_FOUND || !absent)
            *err = failure;
        if (failure.kind != CE_NOT_FOUND || ++absent == ranked.count)
            return false;
    }
    return ce_companion_fail_missing(arena, component, version, contents,
                                     ranked.count ? &(struct ce_strings){0} : &labels.suiting, err);
}
