/* Each component is one archive, which has a single folder at its top. */
#include "nvidia.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/catalog.h"
#include "cudaenv/toolkit/layout.h"
#include "redist.h"
#include "toolkit/source/installer/installer.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/unpack.h"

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
    if (ce_version_compare(contents->release, (struct ce_version){{11, 8}, 2}) >= 0)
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
        else if (!ce_redist_copy_for_companion(context, archive, contents->release.part[0], mirror,
                                               err))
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
    .releases = nvidia_releases,
    .add_published = nvidia_add_published,
    .find_companion = ce_redist_find_companion,
    .find_release = nvidia_find_release,
    .locate = ce_redist_locate,
    .copy_manifests = nvidia_copy_manifests,
    .unpack = nvidia_unpack,
};
