#include "cudaenv/net/download.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <inttypes.h>

#define SIZE_LIMIT (64 * CE_GIB)
#define WRITE_SIZE (256 * CE_KIB)
#define WRONG_FILE_HINT                                                                            \
    "the server or mirror has a wrong or damaged file; try again later, or another source"

bool ce_download_check_size(const struct ce_download *download, uint64_t actual,
                            struct ce_error *err)
{
    if (actual == download->size)
        return true;
    ce_error_set(err, CE_INTEGRITY, "%s is %s than the %" PRIu64 " bytes expected", download->name,
                 actual < download->size ? "shorter" : "longer", download->size);
    return ce_hint(err, WRONG_FILE_HINT);
}

bool ce_download_check_digest(const struct ce_download *download, const struct ce_digest *actual,
                              struct ce_error *err)
{
    if (ce_digest_equal(actual, &download->sha256))
        return true;
    ce_error_set(err, CE_INTEGRITY, "%s has the SHA-256 %s, not %s", download->name,
                 ce_digest_hex(actual).text, ce_digest_hex(&download->sha256).text);
    return ce_hint(err, WRONG_FILE_HINT);
}

bool ce_download_open(const struct ce_context *context, struct ce_download *download,
                      struct ce_error *err)
{
    struct ce_stat stat;
    download->path = ce_format(context->arena, "%s/downloads/%s.part", context->home,
                               ce_digest_hex(&download->sha256).text);
    if (!ce_make_parents(download->path, err) ||
        !ce_os_open(download->path, CE_OPEN_UPDATE, &download->file, err) ||
        !ce_os_file_stat(&download->file, &stat, err))
        return false;
    download->received = download->size ? CE_MIN(stat.size, download->size) : stat.size;
    download->resumed = download->received > 0;
    return true;
}

void ce_download_close(struct ce_download *download)
{
    ce_os_close_quietly(&download->file);
    if (!download->received)
        ce_remove_tree_quietly(download->path);
}

/* libcurl hands over 16 KiB at a time, and a file system takes fewer, larger writes much faster. */
struct receiver {
    struct ce_download *download;
    struct ce_buf unwritten;
};

static bool flush(struct receiver *receiver, struct ce_error *err)
{
    struct ce_download *download = receiver->download;
    size_t size = receiver->unwritten.size;
    if (!size)
        return true;
    if (!ce_os_write(&download->file, download->received, receiver->unwritten.data, size, err))
        return false;
    ce_buf_truncate(&receiver->unwritten, 0);
    download->received += size;
    uint64_t total = download->size ? download->size : download->total;
    return !download->on_progress ||
           download->on_progress(download->user, download->received, total, err);
}

static bool append(void *user, const void *bytes, size_t size, struct ce_error *err)
{
    struct receiver *receiver = user;
    struct ce_download *download = receiver->download;
    uint64_t end = download->received + receiver->unwritten.size + size;
    if (download->size && end > download->size)
        return ce_download_check_size(download, end, err);
    if (end > SIZE_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it is past the limit of 64 GiB");
    ce_buf_add_bytes(&receiver->unwritten, bytes, size);
    /* The first bytes go out at once, so that progress shows and unpacking starts on a slow link.
     */
    return (end > WRITE_SIZE && receiver->unwritten.size < WRITE_SIZE) || flush(receiver, err);
}

bool ce_download_run(struct ce_http *http, struct ce_download *download, struct ce_error *err)
{
    assert(download->path);
    if (download->size && download->received == download->size)
        return true;
    struct receiver receiver = {.download = download};
    struct ce_http_reply reply;
    struct ce_http_request request = {.url = download->url,
                                      .offset = download->received,
                                      .sink = append,
                                      .user = &receiver,
                                      .reply = &reply,
                                      .total = &download->total,
                                      .cancelled = download->cancelled};
    struct ce_error ignored;
    bool sent = ce_http_send(http, &request, err);
    bool flushed = flush(&receiver, sent ? err : &ignored);
    ce_buf_free(&receiver.unwritten);
    if (!flushed)
        return false;
    /* With no size to go by, only a 416 from the server shows that the file was whole already. */
    if (!sent)
        return !download->size && reply.status == 416;
    return !download->size || ce_download_check_size(download, download->received, err);
}

static bool check_space(const struct ce_context *context, const char *name, uint64_t needed,
                        struct ce_error *err)
{
    uint64_t available;
    if (!ce_os_free_space(context->home, &available, err))
        return false;
    return available >= needed ||
           ce_fail(err, CE_FAILED, "not enough space: %s alone needs %s, and %s has %s free", name,
                   ce_format_size(context->arena, needed), context->home,
                   ce_format_size(context->arena, available));
}

/* The space is checked at the first bytes, because only then is the size always known. */
static bool show_progress(void *user, uint64_t received, uint64_t total, struct ce_error *err)
{
    struct ce_progress_meter *meter = user;
    if (!meter->reported &&
        !check_space(meter->context, meter->name, total - CE_MIN(received, total), err))
        return false;
    meter->total = total;
    ce_meter_add(meter, received - meter->done);
    return true;
}

static bool download_and_check(const struct ce_context *context, struct ce_download *download,
                               struct ce_error *err)
{
    struct ce_progress_meter meter = {.context = context, .name = download->name};
    struct ce_http *http = ce_http_new(context);
    struct ce_digest actual;
    download->on_progress = show_progress;
    download->user = &meter;
    bool ok = ce_download_open(context, download, err) && ce_download_run(http, download, err) &&
              ce_os_close(&download->file, err);
    download->user = NULL;
    ce_meter_end(&meter);
    ce_http_free(http);
    ce_download_close(download);
    return ok && ce_sha256_of_file(download->path, &actual, err) &&
           ce_download_check_digest(download, &actual, err);
}

bool ce_download_verified(const struct ce_context *context, struct ce_download *download,
                          struct ce_error *err)
{
    while (!download_and_check(context, download, err)) {
        struct ce_error ignored;
        if (err->kind != CE_INTEGRITY || !ce_remove_tree(download->path, &ignored) ||
            !download->resumed)
            return false;
        ce_log(context, CE_NOTICE,
               "a resumed download turned out wrong; getting it again from the start");
    }
    return true;
}
