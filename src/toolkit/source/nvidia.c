/* NVIDIA's redistributable archives: one for each component, with one folder at the top. */
#include "redist.h"

#include "cudaenv/address.h"
#include "cudaenv/catalog.h"
#include "cudaenv/layout.h"
#include "cudaenv/text.h"
#include "cudaenv/unpack.h"

static struct ce_versions nvidia_releases(struct ce_arena *arena,
                                          const struct ce_platform *platform)
{
    (void)platform;
    return ce_catalog_releases(arena);
}

static bool nvidia_offer(const struct ce_context *context, struct ce_version wanted,
                         struct ce_offer *offer, struct ce_error *err)
{
    if (!ce_redist_resolve(context, wanted, &offer->release, err) ||
        !ce_redist_load(context, offer, err))
        return false;
    struct ce_strings components = ce_archives_components(context->arena, &offer->archives);
    return ce_strings_has(&components, "nvcc") ||
           ce_fail(err, CE_NOT_FOUND, "%s has no compiler for %s",
                   ce_version_show(offer->release).text, offer->platform->name);
}

static bool nvidia_locate(const struct ce_context *context, struct ce_archives *archives,
                          const char *scratch, struct ce_error *err)
{
    (void)scratch;
    const char *folder;
    if (!ce_redist_folder(context->arena, &folder, err))
        return false;
    CE_EACH (archive, archives)
        archive->address = ce_address_join(context->arena, folder, archive->file);
    return true;
}

static const char *nvidia_place(struct ce_unpacker *unpacker, const char *member, bool is_link)
{
    (void)is_link;
    const char *slash = strchr(member, '/');
    return slash ? ce_layout_place(&unpacker->arena, unpacker->platform,
                                   unpacker->archive->component, slash + 1)
                 : NULL;
}

static bool nvidia_unpack(struct ce_unpacker *unpacker, struct ce_error *err)
{
    static const struct ce_unpack_rules rules = {.place = nvidia_place};
    return ce_unpack_stream(unpacker, &unpacker->input, &rules, err);
}

const struct ce_source ce_source_nvidia = {
    .name = "nvidia",
    .releases = nvidia_releases,
    .offer = nvidia_offer,
    .locate = nvidia_locate,
    .unpack = nvidia_unpack,
};
