/* Choosing packages from the pins in manifests/, and finding out where to download them. */
#include "conda.h"

#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/pins.h"

#define NAME "conda"

static struct ce_versions conda_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_pins pins = ce_pins_load(arena, NAME, platform);
    return ce_pins_releases(arena, &pins);
}

static bool conda_find_release(const struct ce_context *context, struct ce_version wanted,
                               struct ce_release_contents *contents, struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return (ce_os_variable("CUDAENV_CONDA_CHANNEL") ||
            ce_mirror_narrow(context, contents, &wanted, err)) &&
           ce_pins_find_release(context->arena, &pins, wanted, contents, err);
}

static bool conda_find_companion(const struct ce_context *context, const char *component,
                                 const char *version, struct ce_release_contents *contents,
                                 struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return ce_pins_find_companion(context->arena, &pins, component, version, contents, err);
}

/* Tells whether a package is the "-dev" or "-static" part of a library. */
static bool is_part(const struct ce_archive *archive, const char *suffix)
{
    const char *found = strstr(archive->file, suffix);
    return found && (found[strlen(suffix)] == '-' || found[strlen(suffix)] == '_');
}

/* Tells whether conda-forge packs the library's headers apart from the library itself. */
static bool has_dev_package(const struct ce_archive *archive)
{
    return strstr(archive->file, "/lib") || ce_equal(archive->component, "nvrtc");
}

static bool conda_is_needed(const struct ce_archive *archive)
{
    if (is_part(archive, "-static"))
        return archive->subset == CE_SUBSET_ALL && !archive->without_static;
    if (is_part(archive, "-dev"))
        return archive->subset != CE_SUBSET_RUNTIME;
    return archive->subset != CE_SUBSET_HEADERS || !has_dev_package(archive);
}

static bool conda_locate(const struct ce_context *context, struct ce_archives *archives,
                         const char *scratch, struct ce_error *err)
{
    const char *channel = ce_os_variable("CUDAENV_CONDA_CHANNEL"), *mirror = NULL;
    if (!channel && !ce_mirror_find(context, &mirror, err))
        return false;
    if (mirror)
        return ce_mirror_locate(context->arena, mirror, archives, scratch, err);
    if (!channel)
        return !scratch || ce_conda_client_download(context, archives, scratch, err);
    if (!ce_address_parse(context->arena, "CUDAENV_CONDA_CHANNEL", channel, &channel, err))
        return false;
    CE_EACH (archive, archives)
        archive->address = ce_address_join(context->arena, channel, archive->file);
    return true;
}

const struct ce_source ce_source_conda = {
    .name = NAME,
    .companions = "cudnn cutensor cusparselt nccl compat",
    .mirror_folder = "conda-forge",
    .releases = conda_releases,
    .find_companion = conda_find_companion,
    .find_release = conda_find_release,
    .is_needed = conda_is_needed,
    .locate = conda_locate,
    .unpack = ce_conda_unpack,
};
