#include "transfer.h"

#include "cudaenv/core/text.h"
#include "cudaenv/net/header.h"
#include "cudaenv/os/os.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

/* The most seconds of a Retry-After that are honoured. */
#define RETRY_AFTER_LIMIT 300
#define HEADERS_LIMIT CE_MIB

bool ce_request_check_cancelled(const struct ce_http_request *request, struct ce_error *err)
{
    if (request->cancelled && *request->cancelled)
        return ce_fail(err, CE_INTERRUPTED, "cancelled");
    return ce_os_check_interrupt(err);
}

static long status_of(CURL *curl)
{
    long status = 0;
    ce_curl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

/* Retry-After holds either seconds or a date. */
static int64_t parse_retry_after(const char *value)
{
    uint64_t seconds;
    if (ce_parse_u64(value, &seconds))
        return (int64_t)CE_MIN(seconds, RETRY_AFTER_LIMIT) * CE_SECOND;
    int64_t pause = ce_http_parse_time(value) - ce_os_now();
    return CE_MAX(CE_MIN(pause, RETRY_AFTER_LIMIT * CE_SECOND), 0);
}

static size_t on_header(char *bytes, size_t unit, size_t count, void *user)
{
    struct ce_transfer *transfer = user;
    struct ce_arena arena = {0};
    /* libcurl keeps every header, and before 8.3 sets no limit of its own. */
    transfer->header_bytes += unit * count;
    if (transfer->header_bytes > HEADERS_LIMIT)
        return 0;
    const char *line = ce_lower(&arena, ce_copy_bytes(&arena, bytes, unit * count));
    const char *range = ce_after(line, "content-range: bytes ");
    const char *retry_after = ce_after(line, "retry-after:");
    const char *server = ce_after(line, "server:");
    if (server)
        snprintf(transfer->reply.server, sizeof transfer->reply.server, "%s",
                 ce_trim(&arena, server));
    if (range && status_of(transfer->curl) == 206) {
        const char *total = strchr(range, '/');
        transfer->position = strtoull(range, NULL, 10);
        transfer->total = total ? strtoull(total + 1, NULL, 10) : 0;
    }
    if (retry_after)
        transfer->retry_after = parse_retry_after(ce_trim(&arena, retry_after));
    ce_arena_free(&arena);
    return unit * count;
}

/* `announced` is the size of the whole file as the server gave it, or 0. */
static bool deliver(struct ce_transfer *transfer, const char *bytes, size_t size,
                    uint64_t announced)
{
    const struct ce_http_request *request = transfer->request;
    assert(!request->length || transfer->delivered + size <= request->length);
    if (request->total)
        *request->total = announced;
    if (request->sink && !request->sink(request->user, bytes, size, transfer->err))
        return false;
    if (request->into &&
        CE_MAX(transfer->delivered + size, request->length ? 0 : announced) > request->limit)
        return ce_fail(transfer->err, CE_INTEGRITY,
                       "it is larger than the limit of %" PRIu64 " bytes", request->limit);
    if (request->into)
        ce_buf_add_bytes(request->into, bytes, size);
    transfer->delivered += size;
    return true;
}

/* Returns less than `size`, which ends the transfer, once the body is too long or is not text. */
static size_t keep_error_body(struct ce_http_reply *reply, const char *bytes, size_t size)
{
    size_t held = strlen(reply->error_body);
    size_t kept = CE_MIN(size, sizeof reply->error_body - 1 - held);
    memcpy(reply->error_body + held, bytes, kept);
    reply->error_body[held + kept] = '\0';
    return memchr(bytes, '\0', kept) ? 0 : kept;
}

/* A server may answer a range with the whole file; the bytes outside the range are then dropped. */
static size_t on_body(char *bytes, size_t unit, size_t count, void *user)
{
    struct ce_transfer *transfer = user;
    const struct ce_http_request *request = transfer->request;
    size_t size = unit * count;
    uint64_t wanted = request->offset + transfer->delivered;
    if (status_of(transfer->curl) / 100 != 2)
        return keep_error_body(&transfer->reply, bytes, size);
    if (transfer->position > wanted) {
        ce_error_set(transfer->err, CE_UNREACHABLE,
                     "the server sent another range than was asked for");
        transfer->failed_locally = true;
        return 0;
    }
    curl_off_t length = 0;
    ce_curl.easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    uint64_t announced = transfer->total ? transfer->total : (uint64_t)CE_MAX(length, 0);
    size_t skipped = (size_t)CE_MIN(wanted - transfer->position, size), useful = size - skipped;
    bool past_range = request->length && useful > request->length - transfer->delivered;
    if (past_range)
        useful = request->length - transfer->delivered;
    transfer->failed_locally = useful && !deliver(transfer, bytes + skipped, useful, announced);
    transfer->position += size;
    return transfer->failed_locally || past_range ? 0 : size;
}

static size_t on_upload(char *bytes, size_t unit, size_t count, void *user)
{
    struct ce_transfer *transfer = user;
    const struct ce_http_request *request = transfer->request;
    size_t size = CE_MIN(unit * count, request->upload_size - transfer->sent);
    if (size)
        memcpy(bytes, (const char *)request->upload + transfer->sent, size);
    transfer->sent += size;
    return size;
}

/* libcurl starts over when a kept connection turns out to be dead. */
static int on_rewind(void *user, curl_off_t offset, int origin)
{
    (void)origin;
    ((struct ce_transfer *)user)->sent = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static int on_progress(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct ce_transfer *transfer = user;
    int64_t now = ce_os_ticks();
    if (received + sent != transfer->bytes_moved)
        transfer->last_activity = now;
    transfer->bytes_moved = received + sent;
    transfer->stalled =
        now - transfer->last_activity > (int64_t)transfer->stall_seconds * CE_SECOND;
    if (!transfer->failed_locally)
        transfer->failed_locally = !ce_request_check_cancelled(transfer->request, transfer->err);
    return transfer->stalled || transfer->failed_locally;
}

CURLcode ce_transfer_run(struct ce_transfer *transfer)
{
    CURL *curl = transfer->curl;
    const struct ce_http_request *request = transfer->request;
    ce_curl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    ce_curl.easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_READFUNCTION, on_upload);
    ce_curl.easy_setopt(curl, CURLOPT_READDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
    ce_curl.easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    ce_curl.easy_setopt(curl, CURLOPT_UPLOAD, (long)(request->upload != NULL));
    ce_curl.easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload_size);
    transfer->reply.sent_at = transfer->last_activity = ce_os_ticks();
    CURLcode code = ce_curl.easy_perform(curl);
    transfer->reply.status = status_of(curl);
    return code;
}
