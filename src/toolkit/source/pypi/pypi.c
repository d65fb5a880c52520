/* Choosing wheels from the pins in manifests/, and finding out where to download them. */
#include "pypi.h"

#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"
#include "toolkit/source/mirror_index.h"
#include "toolkit/source/pins.h"
#include "wheel.h"

#define NAME "pypi"
#define FIRST_WITH_NVCC 13

static struct ce_versions pypi_releases(struct ce_arena *arena, const struct ce_platform *platform)
{
    struct ce_pins pins = ce_pins_load(arena, NAME, platform);
    return ce_pins_releases(arena, &pins);
}

static bool pypi_find_release(const struct ce_context *context, struct ce_version wanted,
                              struct ce_release_contents *contents, struct ce_error *err)
{
    if (wanted.count && wanted.part[0] < FIRST_WITH_NVCC)
        return ce_fail(err, CE_NOT_FOUND, "the wheels have no nvcc before CUDA 13");
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return (ce_os_variable("CUDAENV_PYPI_INDEX") ||
            ce_mirror_narrow(context, contents, &wanted, err)) &&
           ce_pins_find_release(context->arena, &pins, wanted, contents, err);
}

static bool pypi_find_companion(const struct ce_context *context, const char *component,
                                const char *version, struct ce_release_contents *contents,
                                struct ce_error *err)
{
    struct ce_pins pins = ce_pins_load(context->arena, NAME, contents->platform);
    return ce_pins_find_companion(context->arena, &pins, component, version, contents, err);
}

/* Only an index's pages tell the addresses of its files, so a dry run shows none. */
static bool pypi_locate(const struct ce_context *context, struct ce_archives *archives,
                        const char *scratch, struct ce_error *err)
{
    const char *index = ce_os_variable("CUDAENV_PYPI_INDEX"), *mirror = NULL;
    if (!index && !ce_mirror_find(context, &mirror, err))
        return false;
    if (mirror)
        return ce_mirror_locate(context->arena, mirror, archives, scratch, err);
    if (!index)
        return !scratch || ce_wheels_download_with_client(context, archives, scratch, err);
    return ce_address_parse(context->arena, "CUDAENV_PYPI_INDEX", index, &index, err) &&
           (!scratch || ce_wheels_find_in_index(context, index, archives, err));
}

const struct ce_source ce_source_pypi = {
    .name = NAME,
    .companions = "cudnn nccl",
    .mirror_folder = "pypi",
    .releases = pypi_releases,
    .find_release = pypi_find_release,
    .find_companion = pypi_find_companion,
    .locate = pypi_locate,
    .unpack = ce_wheel_unpack,
};
