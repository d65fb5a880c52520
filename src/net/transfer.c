#include "transfer.h"

#include "cudaenv/core/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

bool ce_request_still_wanted(const struct ce_http_request *request, struct ce_error *err)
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

static size_t on_header(char *line, size_t unit, size_t count, void *user)
{
    static const char range[] = "content-range: bytes ";
    struct ce_transfer *transfer = user;
    size_t size = unit * count;
    if (size > sizeof range && strncasecmp(line, range, sizeof range - 1) == 0 &&
        status_of(transfer->curl) == 206) {
        const char *total = memchr(line, '/', size);
        transfer->position = strtoull(line + sizeof range - 1, NULL, 10);
        transfer->total = total ? strtoull(total + 1, NULL, 10) : 0;
    }
    return size;
}

static bool deliver(struct ce_attempt *attempt, const char *bytes, size_t size, uint64_t announced,
                    struct ce_error *err)
{
    const struct ce_http_request *request = attempt->request;
    if (request->total)
        *request->total = announced;
    if (request->sink && !request->sink(request->user, bytes, size, err))
        return false;
    if (request->into &&
        CE_MAX(attempt->delivered + size, request->length ? 0 : announced) > request->limit)
        return ce_fail(err, CE_INTEGRITY, "it is larger than the limit of %" PRIu64 " bytes",
                       request->limit);
    if (request->into)
        ce_buf_add_bytes(request->into, bytes, size);
    attempt->delivered += size;
    return true;
}

static size_t keep_refusal(struct ce_http_reply *reply, const char *bytes, size_t size)
{
    size_t held = strlen(reply->refusal), kept = CE_MIN(size, sizeof reply->refusal - 1 - held);
    memcpy(reply->refusal + held, bytes, kept);
    reply->refusal[held + kept] = '\0';
    return memchr(bytes, '\0', kept) ? 0 : kept;
}

/* A server may answer a range with the whole file; the bytes outside the range are then dropped. */
static size_t on_body(char *bytes, size_t unit, size_t count, void *user)
{
    struct ce_transfer *transfer = user;
    struct ce_attempt *attempt = transfer->attempt;
    const struct ce_http_request *request = attempt->request;
    size_t size = unit * count;
    uint64_t wanted = request->offset + attempt->delivered;
    if (status_of(transfer->curl) / 100 != 2)
        return keep_refusal(&attempt->reply, bytes, size);
    if (transfer->position > wanted) {
        ce_error_set(transfer->err, CE_UNREACHABLE,
                     "the server sent another range than was asked for");
        transfer->failed_locally = true;
        return 0;
    }
    curl_off_t length = 0;
    ce_curl.easy_getinfo(transfer->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
    uint64_t announced = transfer->total ? transfer->total : (uint64_t)CE_MAX(length, 0);
    size_t known = (size_t)CE_MIN(wanted - transfer->position, size), useful = size - known;
    if (request->length && useful > request->length - attempt->delivered) {
        useful = request->length - attempt->delivered;
        transfer->satisfied = true;
    }
    transfer->failed_locally =
        useful && !deliver(attempt, bytes + known, useful, announced, transfer->err);
    transfer->position += size;
    return transfer->failed_locally || transfer->satisfied ? 0 : size;
}

static size_t on_upload(char *bytes, size_t unit, size_t count, void *user)
{
    struct ce_transfer *transfer = user;
    const struct ce_http_request *request = transfer->attempt->request;
    size_t size = CE_MIN(unit * count, request->upload_size - transfer->sent);
    if (request->upload)
        memcpy(bytes, (const char *)request->upload + transfer->sent, size);
    else
        transfer->failed_locally =
            !ce_os_read(&transfer->source, transfer->sent, bytes, size, &size, transfer->err);
    transfer->sent += size;
    return transfer->failed_locally ? CURL_READFUNC_ABORT : size;
}

/* libcurl starts over when a kept connection turns out to be dead. */
static int on_rewind(void *user, curl_off_t offset, int origin)
{
    (void)origin;
    ((struct ce_transfer *)user)->sent = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static int on_tick(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                   curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct ce_transfer *transfer = user;
    int64_t now = ce_os_ticks();
    if (received + sent != transfer->bytes_moved)
        transfer->last_activity = now;
    transfer->bytes_moved = received + sent;
    transfer->stalled =
        now - transfer->last_activity > (int64_t)transfer->attempt->stall_seconds * CE_SECOND;
    if (!transfer->failed_locally)
        transfer->failed_locally =
            !ce_request_still_wanted(transfer->attempt->request, transfer->err);
    return transfer->stalled || transfer->failed_locally;
}

CURLcode ce_transfer_run(struct ce_transfer *transfer)
{
    CURL *curl = transfer->curl;
    const struct ce_http_request *request = transfer->attempt->request;
    ce_curl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    ce_curl.easy_setopt(curl, CURLOPT_HEADERDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_READFUNCTION, on_upload);
    ce_curl.easy_setopt(curl, CURLOPT_READDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_SEEKFUNCTION, on_rewind);
    ce_curl.easy_setopt(curl, CURLOPT_SEEKDATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    ce_curl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    ce_curl.easy_setopt(curl, CURLOPT_UPLOAD, (long)(request->upload || request->upload_file));
    ce_curl.easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->upload_size);
    transfer->last_activity = ce_os_ticks();
    transfer->failed_locally =
        request->upload_file &&
        !ce_os_open(request->upload_file, CE_OPEN_READ, &transfer->source, transfer->err);
    transfer->attempt->reply = (struct ce_http_reply){0};
    CURLcode code = transfer->failed_locally ? CURLE_READ_ERROR : ce_curl.easy_perform(curl);
    transfer->attempt->reply.status = status_of(curl);
    ce_os_close_quietly(&transfer->source);
    return code;
}
