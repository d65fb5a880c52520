#include "remote.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

/* A share that is not mounted must not read as an empty cache. */
static bool open_folder(const struct ce_context *context, const char *path,
                        struct ce_remote *remote, struct ce_error *err)
{
    const char *parent = ce_path_parent(context->arena, path);
    *remote = (struct ce_remote){ce_folder_storage(context, path, true), path, false};
    if (ce_type_of(parent) == CE_FOLDER && ce_type_of(path) == CE_ABSENT)
        ce_log(context, CE_NOTICE, "the remote %s does not exist yet; a save makes it", path);
    if (ce_type_of(parent) == CE_FOLDER && ce_type_of(path) != CE_REGULAR)
        return true;
    ce_error_set(err, CE_FAILED, "the remote %s is not a folder", path);
    return ce_hint(err, "mount or create it");
}

bool ce_remote_open(const struct ce_context *context, const char *address, struct ce_remote *remote,
                    struct ce_error *err)
{
    const char *lower = ce_lower(context->arena, address);
    if (ce_equal(lower, "github"))
        return ce_actions_open(context, remote, err);
    if (ce_after(lower, "s3://"))
        return ce_s3_open(context, address + strlen("s3://"), remote, err);
    if (!(strstr(address, "://") || ce_os_is_absolute(address)) ||
        !ce_address_parse(context->arena, "the remote", address, &address, err)) {
        ce_error_set(err, CE_USAGE, "the remote is not an address that cudaenv knows");
        return ce_hint(
            err, "give s3://bucket/prefix, https://host/folder, file:///folder, github or local");
    }
    if (!(ce_address_is_remote(address) ? ce_web_open : open_folder)(context, address, remote, err))
        return false;
    remote->storage = ce_storage_with_listing_files(context, remote->storage);
    return true;
}
