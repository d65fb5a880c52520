#include "fetch.h"

#include "cudaenv/base/path.h"
#include "cudaenv/net/address.h"
#include "cudaenv/net/download.h"

static struct ce_download download_of(const struct ce_archive *archive)
{
    return (struct ce_download){
        .url = archive->address,
        .name = ce_archive_is_in_installer(archive) ? "the installer" : ce_path_name(archive->file),
        .sha256 = archive->sha256,
        .size = archive->size,
    };
}

bool ce_archive_check_file(const struct ce_archive *archive, const char *path, struct ce_error *err)
{
    struct ce_download expected = download_of(archive);
    struct ce_digest digest;
    struct ce_stat stat;
    return ce_os_stat_target(path, &stat, err) &&
           (stat.type == CE_ABSENT || !archive->size ||
            ce_download_check_size(&expected, stat.size, err)) &&
           ce_sha256_of_file(path, &digest, err) &&
           ce_download_check_digest(&expected, &digest, err);
}

bool ce_archive_fetch(const struct ce_context *context, const struct ce_archive *archive,
                      const char **path, struct ce_error *err)
{
    *path = archive->address;
    if (!ce_address_is_remote(archive->address))
        return ce_archive_check_file(archive, archive->address, err);
    struct ce_download download = download_of(archive);
    bool ok = ce_download_verified(context, &download, err);
    *path = download.path;
    return ok;
}
