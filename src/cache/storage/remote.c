#include "remote.h"

#include "cudaenv/core/text.h"
#include "listing_file.h"

extern const struct ce_remote_kind ce_remote_s3, ce_remote_webdav, ce_remote_folder,
    ce_remote_github;

static const struct ce_remote_kind *const kinds[] = {
    &ce_remote_s3,
    &ce_remote_webdav,
    &ce_remote_folder,
    &ce_remote_github,
};

static bool fail_unknown(struct ce_arena *arena, struct ce_error *err)
{
    struct ce_strings examples = {0};
    for (size_t i = 0; i < CE_COUNT(kinds); i++)
        CE_PUSH(arena, &examples, kinds[i]->example);
    ce_error_set(err, CE_USAGE, "the remote is not an address that cudaenv knows");
    return ce_hint(err, "give %s or local", ce_join(arena, &examples, ", "));
}

bool ce_remote_open(const struct ce_context *context, const char *address, struct ce_remote *remote,
                    struct ce_error *err)
{
    address = strstr(address, "://") ? ce_trim(context->arena, address) : address;
    const char *lower = ce_lower(context->arena, address);
    for (size_t i = 0; i < CE_COUNT(kinds); i++) {
        const struct ce_remote_kind *kind = kinds[i];
        if (!kind->accepts(lower))
            continue;
        if (!kind->open(context, address, &remote->storage, &remote->name, err))
            return false;
        if (kind->keeps_listing_files)
            remote->storage = ce_storage_with_listing_files(context, remote->storage);
        remote->uses_network = kind->uses_network;
        return true;
    }
    return fail_unknown(context->arena, err);
}
