/* From an installer to stored components. A 7z needs seeking, so the download comes first. */
#include "installer.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/net/http.h"
#include "cudaenv/toolkit/store.h"

struct download {
    struct ce_file file;
    uint64_t size;
    struct ce_progress_meter meter;
};

static bool check_space(const struct download *download, struct ce_error *err)
{
    const struct ce_context *context = download->meter.context;
    uint64_t available,
        needed = download->meter.total - CE_MIN(download->size, download->meter.total);
    return ce_os_free_space(context->home, &available, err) &&
           (available >= needed ||
            ce_fail(err, CE_FAILED,
                    "not enough space: the installer alone needs %s, and %s has %s free",
                    ce_format_size(context->arena, needed), context->home,
                    ce_format_size(context->arena, available)));
}

static bool receive(void *user, const void *bytes, size_t size, struct ce_error *err)
{
    struct download *download = user;
    if (!download->meter.reported && !check_space(download, err))
        return false;
    if (download->size + size > CE_ARCHIVE_SIZE_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it is past the limit of 64 GiB");
    if (!ce_os_write(&download->file, download->size, bytes, size, err))
        return false;
    download->size += size;
    ce_meter_add(&download->meter, size);
    return true;
}

/* A part that is whole already gets 416. */
static bool download_to(const struct ce_context *context, const char *url, const char *part,
                        bool *resumed, struct ce_error *err)
{
    struct download download = {.meter = {.context = context, .name = "installer"}};
    struct ce_http_reply reply;
    struct ce_stat stat = {0};
    bool ok = ce_make_parents(part, err) && ce_os_open(part, CE_OPEN_UPDATE, &download.file, err) &&
              ce_os_file_stat(&download.file, &stat, err);
    struct ce_http_request request = {.url = url,
                                      .offset = stat.size,
                                      .sink = receive,
                                      .user = &download,
                                      .reply = &reply,
                                      .total = &download.meter.total};
    struct ce_http *http = ce_http_new(context);
    download.meter.done = download.size = stat.size;
    *resumed = stat.size;
    ok = ok && (ce_http_send(http, &request, err) || reply.status == 416) &&
         ce_os_close(&download.file, err);
    ce_meter_end(&download.meter);
    ce_http_free(http);
    ce_os_close_quietly(&download.file);
    if (!download.size)
        ce_remove_tree_quietly(part);
    return ok;
}

static bool check_digest(const struct ce_archive *installer, const char *path, struct ce_error *err)
{
    struct ce_digest actual;
    if (!ce_sha256_of_file(path, &actual, err))
        return false;
    return ce_digest_equal(&actual, &installer->sha256) ||
           ce_fail(err, CE_INTEGRITY, "%s has the SHA-256 %s, not %s",
                   ce_path_name(installer->file), ce_digest_hex(&actual).text,
                   ce_digest_hex(&installer->sha256).text);
}

static bool download_checked(const struct ce_context *context, const struct ce_archive *installer,
                             const char *part, struct ce_error *err)
{
    bool resumed;
    if (!download_to(context, installer->address, part, &resumed, err))
        return false;
    if (check_digest(installer, part, err))
        return true;
    if (err->kind != CE_INTEGRITY || !ce_remove_tree(part, &(struct ce_error){0}) || !resumed)
        return false;
    ce_log(context, CE_NOTICE,
           "a resumed download turned out wrong; getting it again from the start");
    return download_checked(context, installer, part, err);
}

static bool store_components(const struct ce_context *context, struct ce_home_session *session,
                             const struct ce_release_contents *contents, const char *path,
                             struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    size_t count = contents->archives.count;
    struct ce_unpacker *unpackers = CE_NEW(arena, struct ce_unpacker, count);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        unpackers[i] = (struct ce_unpacker){
            .archive = &contents->archives.items[i],
            .platform = contents->platform,
            .folder = ce_path_join(arena, ce_home_stage(context, session), CE_STORE_FILES)};
        ok = ok && ce_make_folders(unpackers[i].folder, err);
    }
    ok = ok && ce_installer_unpack(context, path, unpackers, count, err);
    for (size_t i = 0; i < count; i++) {
        ok = ok && ce_listing_write(&unpackers[i].listing,
                                    ce_path_join(arena, ce_path_parent(arena, unpackers[i].folder),
                                                 CE_STORE_LISTING),
                                    err);
        ce_unpacker_free(&unpackers[i]);
    }
    ok = ok && ce_flush_before_publishing(session->staging, err);
    for (size_t i = 0; ok && i < count; i++)
        ok =
            ce_home_publish(context, session, ce_path_parent(arena, unpackers[i].folder),
                            ce_store_path(context, ce_store_key(arena, unpackers[i].archive)), err);
    return ok;
}

bool ce_installer_fill(const struct ce_context *context, struct ce_home_session *session,
                       const struct ce_release_contents *contents, struct ce_error *err)
{
    const struct ce_archive *installer = contents->archives.items;
    CE_EACH (archive, &contents->archives)
        if (!ce_digest_equal(&archive->sha256, &installer->sha256))
            return ce_fail(err, CE_FAILED, "its components are from two installers");
    if (!installer->address) {
        ce_error_set(err, CE_FAILED, "it came from an installer that was given with --from");
        return ce_hint(err, "uninstall it, and run 'cudaenv install --from' with that file again");
    }
    if (!ce_address_is_remote(installer->address))
        return (installer->address == contents->installer.file ||
                check_digest(installer, installer->address, err)) &&
               store_components(context, session, contents, installer->address, err);
    const char *part = ce_format(context->arena, "%s/downloads/%s.part", context->home,
                                 ce_digest_hex(&installer->sha256).text);
    if (!download_checked(context, installer, part, err) ||
        !store_components(context, session, contents, part, err))
        return false;
    ce_remove_tree_quietly(part);
    return true;
}
