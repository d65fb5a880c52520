/* cuDNN, cuTENSOR and cuSPARSELt, each of which has manifests of its own. */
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

struct choice {
    const char *label;
    struct ce_digest pin;
    bool pinned;
    bool listed;               /* the catalog has the version, if only for another major release */
    struct ce_strings fitting; /* the labels that suit this major release */
};

static struct choice choose_from_catalog(struct ce_arena *arena, const char *component,
                                         const char *version, unsigned major)
{
    struct ce_table table = ce_embedded_table(arena, "companions.tsv");
    struct choice choice = {0};
    CE_EACH (row, &table) {
        struct ce_strings majors = ce_words(arena, row->items[MAJORS], ",");
        bool fits = ce_strings_has(&majors, ce_format(arena, "%u", major));
        /* A library's own version may have a build number after the label. */
        bool matches = ce_companion_matches(version, row->items[LABEL]) ||
                       ce_companion_matches(row->items[LABEL], version);
        if (!ce_equal(row->items[COMPONENT], component))
            continue;
        choice.listed |= matches;
        if (fits)
            CE_PUSH(arena, &choice.fitting, row->items[LABEL]);
        if (fits && matches) {
            choice.label = row->items[LABEL];
            choice.pinned = ce_digest_parse(row->items[SHA256], &choice.pin);
        }
    }
    return choice;
}

static const char *choose_published(const struct ce_context *context, const char *component,
                                    const char *version)
{
    struct ce_versions published = {0};
    const char *label = NULL;
    ce_redist_add_published(context, component, &published);
    CE_EACH (each, &published)
        if (ce_companion_matches(version, ce_version_show(*each).text))
            label = ce_copy(context->arena, ce_version_show(*each).text);
    return label || ce_split(context->arena, version, '.').count < 3 ? label : version;
}

bool ce_redist_find_companion(const struct ce_context *context, const char *component,
                              const char *version, struct ce_release_contents *contents,
                              struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    unsigned major = contents->release.part[0];
    struct choice choice = choose_from_catalog(arena, component, version, major);
    struct ce_release_contents all = {
        .source = CE_NVIDIA, .platform = contents->platform, .release = contents->release};
    size_t before = contents->archives.count;
    if (!choice.listed && choice.fitting.count)
        choice.label = choose_published(context, component, version);
    if (choice.label && !ce_redist_load_product(context, component, choice.label,
                                                choice.pinned ? &choice.pin : NULL, &all, err))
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
    return contents->archives.count > before ||
           ce_companion_fail_missing(arena, component, version, contents, &choice.fitting, err);
}
