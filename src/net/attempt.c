#include "attempt.h"

#include "cudaenv/os.h"
#include "cudaenv/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

struct transfer {
    CURL *curl;
    struct ce_attempt *attempt;
    uint64_t position; /* in the whole file, of the next byte that the server sends */
    int64_t last_activity;
    curl_off_t bytes_moved;
    bool stalled;
    bool failed_locally; /* `err` holds the cause */
    struct ce_error *err;
};

bool ce_request_still_wanted(const struct ce_http_request *request, struct ce_error *err)
{
    if (request->cancelled && *request->cancelled)
        return ce_fail(err, CE_INTERRUPTED, "cancelled");
    return ce_os_keep_going(err);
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
    struct transfer *transfer = user;
    size_t size = unit * count;
    if (size > sizeof range && strncasecmp(line, range, sizeof range - 1) == 0 &&
        status_of(transfer->curl) == 206)
        transfer->position = strtoull(line + sizeof range - 1, NULL, 10);
    return size;
}

/* A server may answer a range with the whole file; the bytes that the sink has are then dropped. */
static size_t on_body(char *bytes, size_t unit, size_t count, void *user)
{
    struct transfer *transfer = user;
    struct ce_attempt *attempt = transfer->attempt;
    const struct ce_http_request *request = attempt->request;
    size_t size = unit * count;
    uint64_t wanted = request->offset + attempt->delivered;
    if (status_of(transfer->curl) / 100 != 2)
        return 0;
    if (transfer->position > wanted) {
        ce_error_set(transfer->err, CE_UNREACHABLE,
                     "the server sent another range than was asked for");
        transfer->failed_locally = true;
        return 0;
    }
    size_t known = (size_t)CE_MIN(wanted - transfer->position, size);
    if (known < size && !request->sink(request->user, bytes + known, size - known, transfer->err)) {
        transfer->failed_locally = true;
        return 0;
    }
    transfer->position += size;
    attempt->delivered += size - known;
    return size;
}

static int on_tick(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                   curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct transfer *transfer = user;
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

static void set_connection_options(CURL *curl, const char *url)
{
    long any = CURLPROTO_HTTP | CURLPROTO_HTTPS;
    ce_curl.easy_setopt(curl, CURLOPT_URL, url);
    ce_curl.easy_setopt(curl, CURLOPT_USERAGENT, "cudaenv/" CE_VERSION);
    ce_curl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_PROTOCOLS, any);
    ce_curl.easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
    ce_curl.easy_setopt(curl, CURLOPT_REDIR_PROTOCOLS,
                        ce_after(url, "https:") ? (long)CURLPROTO_HTTPS : any);
    /* The curl program reads these two; the library does not. */
    if (ce_os_variable("SSL_CERT_FILE"))
        ce_curl.easy_setopt(curl, CURLOPT_CAINFO, ce_os_variable("SSL_CERT_FILE"));
    if (ce_os_variable("SSL_CERT_DIR"))
        ce_curl.easy_setopt(curl, CURLOPT_CAPATH, ce_os_variable("SSL_CERT_DIR"));
}

static bool fail_with_status(struct transfer *transfer, long status, struct ce_error *err)
{
    curl_off_t pause = 0;
    ce_curl.easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &pause);
    transfer->attempt->server_pause = CE_MAX(CE_MIN(pause, 300), 0) * CE_SECOND;
    transfer->attempt->worth_repeating =
        status == 408 || status == 429 || (status >= 500 && status != 501);
    enum ce_error_kind kind = CE_UNREACHABLE;
    if (status == 404 || status == 410)
        kind = CE_NOT_FOUND;
    else if (status == 401 || status == 403)
        kind = CE_DENIED;
    else if (status == 416)
        kind = CE_INTEGRITY;
    return ce_fail(err, kind, "the server answered HTTP %ld", status);
}

/* libcurl's longer texts can quote the address or a proxy's, so only the short one is shown. */
static bool fail_with_code(struct ce_attempt *attempt, CURLcode code, struct ce_error *err)
{
    ce_error_set(err, CE_UNREACHABLE, "%s", ce_curl.easy_strerror(code));
    switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return ce_hint(err, "if a proxy or the server uses a private authority, set SSL_CERT_FILE "
                            "to its certificate");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
    case CURLE_TOO_MANY_REDIRECTS:
        return false;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        attempt->never_connected = true;
        break;
    default:
        break;
    }
    attempt->worth_repeating = true;
    return ce_hint(err, "check the address, the network and the *_proxy variables");
}

bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err)
{
    struct transfer transfer = {
        .curl = curl, .attempt = attempt, .last_activity = ce_os_ticks(), .err = err};
    uint64_t start = attempt->request->offset + attempt->delivered;
    char range[32];
    snprintf(range, sizeof range, "%" PRIu64 "-", start);
    attempt->worth_repeating = attempt->never_connected = false;
    attempt->server_pause = 0;

    ce_curl.easy_reset(curl);
    set_connection_options(curl, attempt->request->url);
    ce_curl.easy_setopt(curl, CURLOPT_RANGE, start ? range : NULL);
    ce_curl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    ce_curl.easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_tick);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFODATA, &transfer);
    ce_curl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = ce_curl.easy_perform(curl);

    long status = status_of(curl);
    if (transfer.failed_locally)
        return false;
    if (status >= 400 || (status / 100 == 3 && (code == CURLE_OK || code == CURLE_WRITE_ERROR)))
        return fail_with_status(&transfer, status, err);
    if (transfer.stalled) {
        attempt->worth_repeating = true;
        attempt->never_connected = status == 0;
        ce_error_set(err, CE_UNREACHABLE, "nothing arrived for %" PRIu64 " s",
                     attempt->stall_seconds);
        return ce_hint(err, "check the network, or raise CUDAENV_STALL_TIMEOUT");
    }
    return code == CURLE_OK || fail_with_code(attempt, code, err);
}
