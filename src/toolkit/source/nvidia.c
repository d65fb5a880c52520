/* The source "nvidia": NVIDIA's redistributable archives, and its installers before 11.4.2. */
#include "cudaenv/core/text.h"
#include "installer.h"
#include "mirror_index.h"
#include "redist.h"
#include "source.h"
#include "toolkit/catalog/catalog.h"
#include "toolkit/catalog/version.h"
#include "unpack.h"

/* cuDNN, cuTENSOR and cuSPARSELt, each of which has manifests of its own, and Jetson's compat. */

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

/* Copies into a mirror the manifest that lists this archive of a companion.
 *
 * The label is the archive's version without its build number, except where the catalog says so. */
static bool copy_companion_manifest(const struct ce_context *context,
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
static bool nvidia_find_companion(const struct ce_context *context, const char *component,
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

/* Each component is one archive, which has a single folder at its top. */

static struct ce_versions nvidia_releases(struct ce_arena *arena,
                                          const struct ce_platform *platform)
{
    struct ce_versions releases = ce_installer_releases(arena, platform),
                       newer = ce_catalog_releases(arena);
    CE_EACH (release, &newer)
        ce_versions_add(arena, &releases, *release);
    return releases;
}

static void nvidia_add_published(const struct ce_context *context, struct ce_versions *releases)
{
    struct ce_versions newer = ce_catalog_releases(context->arena);
    ce_redist_add_published(context, "cuda", &newer);
    CE_EACH (release, &newer)
        ce_versions_add(context->arena, releases, *release);
}

/* Before 11.8, cuda_profiler_api.h is in nvprof's archive, so that one stands for both. */
static void add_profiler_api(struct ce_arena *arena, struct ce_release_contents *contents)
{
    if (!ce_version_before(contents->release, 11, 8))
        return;
    CE_EACH (archive, &contents->archives) {
        if (ce_equal(archive->component, "nvprof")) {
            struct ce_archive same = *archive;
            same.component = "profiler_api";
            CE_PUSH(arena, &contents->archives, same);
            return;
        }
    }
}

/* A mirror that lacks the newest match may have an older one. */
static bool load_manifest(const struct ce_context *context, struct ce_version wanted,
                          struct ce_release_contents *contents, struct ce_error *err)
{
    if (!ce_redist_resolve(context, wanted, &contents->release, err))
        return false;
    if (ce_redist_load(context, contents, err))
        return true;
    struct ce_version tried = contents->release;
    if (err->kind != CE_NOT_FOUND || !ce_mirror_narrow(context, contents, &wanted, err) ||
        wanted.count < 3 || ce_version_compare(wanted, tried) == 0)
        return false;
    contents->release = wanted;
    return ce_redist_load(context, contents, err);
}

static bool nvidia_find_release(const struct ce_context *context, struct ce_version wanted,
                                struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_versions newer = ce_catalog_releases(context->arena),
                       older = ce_installer_releases(context->arena, contents->platform);
    if (!ce_versions_newest(&newer, wanted, &contents->release) &&
        ce_versions_newest(&older, wanted, &contents->release))
        return ce_installer_add_archives(context, contents, err);
    if (contents->installer.sha256)
        return ce_fail(err, CE_USAGE,
                       "--sha256 is for an installer: --from, or a release before 11.4.2");
    if (!load_manifest(context, wanted, contents, err))
        return false;
    add_profiler_api(context->arena, contents);
    struct ce_strings components = ce_archives_components(context->arena, &contents->archives);
    return ce_strings_has(&components, "nvcc") ||
           ce_fail(err, CE_NOT_FOUND, "%s has no compiler for %s",
                   ce_version_show(contents->release).text, contents->platform->name);
}

static bool nvidia_find_offers(const struct ce_context *context, const struct ce_platform *platform,
                               struct ce_version release, struct ce_offers *offers,
                               struct ce_error *err)
{
    struct ce_release_contents contents = {.source = CE_NVIDIA, .platform = platform};
    if (!nvidia_find_release(context, release, &contents, err))
        return false;
    CE_EACH (archive, &contents.archives)
        CE_PUSH(context->arena, offers, (struct ce_offer){contents.release, *archive});
    return true;
}

static bool nvidia_copy_manifests(const struct ce_context *context,
                                  const struct ce_release_contents *contents, const char *mirror,
                                  struct ce_error *err)
{
    struct ce_archives own = ce_archives_from(context->arena, &contents->archives, CE_NVIDIA);
    bool of_cuda = false;
    CE_EACH (archive, &own) {
        if (!ce_after(archive->file,
                      ce_format(context->arena, "../../%s/redist/", archive->component)))
            of_cuda = true;
        else if (!copy_companion_manifest(context, archive, contents->release.part[0], mirror, err))
            return false;
    }
    struct ce_digest pin;
    bool pinned = ce_catalog_manifest_digest(context->arena, contents->release, &pin);
    return !of_cuda || ce_redist_copy(context, "cuda", ce_version_show(contents->release).text,
                                      pinned ? &pin : NULL, mirror, err);
}

static const char *nvidia_place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    const char *slash = strchr(member, '/'), *variant = unpacker->archive->variant;
    const char *path = slash ? slash + 1 : NULL,
               *folder = path && variant ? ce_after(path, "lib/") : NULL;
    /* Old cuTENSOR archives have lib/11, lib/12 and so on. The variant says which becomes lib. */
    if (folder && *folder >= '0' && *folder <= '9') {
        const char *wanted = ce_after(variant, "cuda"),
                   *name = wanted ? ce_path_inside(folder, wanted) : NULL;
        path = name && *name ? ce_format(&unpacker->arena, "lib/%s", name) : NULL;
    }
    return path ? ce_layout_place(&unpacker->arena, unpacker->platform,
                                  unpacker->archive->component, path)
                : NULL;
}

static bool nvidia_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    static const struct ce_unpack_rules rules = {.place = nvidia_place};
    return ce_unpack_stream(unpacker, &unpacker->input, &rules, err);
}

const struct ce_source ce_source_nvidia = {
    .name = CE_NVIDIA,
    .companions = "cudnn cutensor cusparselt compat",
    .mirror_folder = CE_REDIST_FOLDER,
    .is_complete = true,
    .releases = nvidia_releases,
    .add_published = nvidia_add_published,
    .find_companion = nvidia_find_companion,
    .find_release = nvidia_find_release,
    .find_offers = nvidia_find_offers,
    .locate = ce_redist_locate,
    .copy_manifests = nvidia_copy_manifests,
    .unpack = nvidia_unpack,
};
