#include "request.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

int64_t ce_http_parse_time(const char *text)
{
    assert(ce_curl.getdate);
    /* libcurl does not read ISO 8601, so that is first rewritten in a form that it does read. */
    char plain[32];
    int64_t fraction = 0;
    if (strlen(text) >= 19 && text[4] == '-' && text[10] == 'T') {
        const char *zone = text + 19 + strspn(text + 19, ".0123456789");
        if (text[19] == '.')
            fraction = (int64_t)(CE_MIN(strtod(text + 19, NULL), 1) * CE_SECOND);
        bool has_offset = (*zone == '+' || *zone == '-') && strlen(zone) >= strlen("+hhmm");
        snprintf(plain, sizeof plain, "%.4s%.2s%.2s %.8s %.3s%.2s", text, text + 5, text + 8,
                 text + 11, has_offset ? zone : "UTC", has_offset ? zone + strlen(zone) - 2 : "");
        text = plain;
    }
    int64_t seconds = ce_curl.getdate(text, NULL);
    return seconds > 0 && seconds < INT64_MAX / CE_SECOND - 1 ? seconds * CE_SECOND + fraction : 0;
}

bool ce_http_setting(struct ce_arena *arena, const char *name, const char **value,
                     struct ce_error *err)
{
    const char *text = ce_trim(arena, ce_os_variable(name) ? ce_os_variable(name) : "");
    *value = *text ? text : NULL;
    return !strpbrk(text, "\r\n") || ce_fail(err, CE_USAGE, "%s has more than one line", name);
}

bool ce_http_fixed_header(void *credentials, const struct ce_http_request *request,
                          const struct ce_url *url, struct ce_arena *arena,
                          struct ce_strings *headers, struct ce_error *err)
{
    (void)request, (void)url, (void)err;
    if (credentials)
        CE_PUSH(arena, headers, credentials);
    return true;
}

/* The most seconds of a Retry-After that are honoured. */
#define RETRY_AFTER_LIMIT 300
#define HEADERS_LIMIT CE_MIB

/* One exchange with one server: libcurl's callbacks, which move the bytes and watch for stalls.
 * The caller sets the members down to `err`, and the rest start as zero. */
struct transfer {
    CURL *curl;
    const struct ce_http_request *request;
    uint64_t stall_seconds;
    uint64_t delivered; /* the bytes that the sink has had, earlier transfers included */
    struct ce_error *err;

    struct ce_http_reply reply;
    int64_t retry_after; /* the pause that the server asked for, in nanoseconds */
    uint64_t total;      /* the size of the whole file, where Content-Range gave it */
    bool stalled;
    bool failed_locally; /* the cause is not the server, and `err` holds it */

    /* Only the callbacks use these. */
    uint64_t position; /* where in the whole file the server's next byte belongs */
    uint64_t sent;
    int64_t last_activity;
    curl_off_t bytes_moved;
    uint64_t header_bytes;
};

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
    struct transfer *transfer = user;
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
static bool deliver(struct transfer *transfer, const char *bytes, size_t size, uint64_t announced)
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
    struct transfer *transfer = user;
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
    struct transfer *transfer = user;
    const struct ce_http_request *request = transfer->request;
    size_t size = CE_MIN(unit * count, request->upload_size - transfer->sent);
    if (size)
        memcpy(bytes, (const char *)request->upload + transfer->sent, size);
    transfer->sent += size;
    return size;
}

/* libcurl starts over when a kept connection turns out to be dead. */
static int on_rewind(void *user, curl_off_t offset, int whence)
{
    (void)whence;
    ((struct transfer *)user)->sent = (uint64_t)offset;
    return CURL_SEEKFUNC_OK;
}

static int on_progress(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct transfer *transfer = user;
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

/* Runs the exchange that the handle is set up for. It is broken off, with an error code, as soon as
 * the whole range has been delivered. */
static CURLcode run_transfer(struct transfer *transfer)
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

#define REDIRECT_LIMIT 10

void ce_set_trusted_certificates(CURL *curl, const char *ca_file)
{
    const char *file = ca_file ? ca_file : ce_os_variable("SSL_CERT_FILE");
    const char *folder = ce_os_variable("SSL_CERT_DIR");
#ifdef CURLSSLOPT_NATIVE_CA
    /* Windows has its own store. A revocation list that cannot be reached is no reason to fail. */
    if (ce_os_traits.windows_names)
        ce_curl.easy_setopt(
            curl, CURLOPT_SSL_OPTIONS,
            (long)(CURLSSLOPT_REVOKE_BEST_EFFORT | (file ? 0 : CURLSSLOPT_NATIVE_CA)));
#endif
#ifdef CE_BUNDLED
    /* A system's libcurl knows where that system keeps its certificates. A standalone build's does
     * not. */
    static const char *const authorities[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL, and Fedora up to 43 */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora from 44 */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* Alpine */
    };
    ce_curl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    for (size_t i = 0; !file && i < CE_COUNT(authorities); i++)
        if (ce_type_of(authorities[i]) == CE_REGULAR)
            file = authorities[i];
#endif
    /* The curl program reads the two variables, but the library does not. */
    if (file)
        ce_curl.easy_setopt(curl, CURLOPT_CAINFO, file);
    if (folder)
        ce_curl.easy_setopt(curl, CURLOPT_CAPATH, folder);
}

static void set_options(CURL *curl, const struct ce_http_request *request, const char *url)
{
    ce_curl.easy_reset(curl);
    ce_curl.easy_setopt(curl, CURLOPT_URL, url);
    ce_curl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    ce_curl.easy_setopt(curl, CURLOPT_USERAGENT, "cudaenv/" CE_VERSION);
    ce_curl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    if (request->no_proxy)
        ce_curl.easy_setopt(curl, CURLOPT_PROXY, "");
    ce_set_trusted_certificates(curl, request->ca_file);
}

/* Returns the headers of the request, without those that authorize it. */
static struct ce_strings plain_headers(struct ce_arena *arena, const struct ce_attempt *attempt)
{
    const struct ce_http_request *request = attempt->request;
    struct ce_strings headers = {0};
    uint64_t start = request->offset + attempt->delivered;
    CE_EACH (header, &request->headers)
        CE_PUSH(arena, &headers, *header);
    if (request->length)
        CE_PUSH(arena, &headers,
                ce_format(arena, "Range: bytes=%" PRIu64 "-%" PRIu64, start,
                          request->offset + request->length - 1));
    else if (start)
        CE_PUSH(arena, &headers, ce_format(arena, "Range: bytes=%" PRIu64 "-", start));
    /* "Expect: 100-continue" costs a round trip, which only a large body is worth. */
    if (request->upload_size < CE_MIB)
        CE_PUSH(arena, &headers, "Expect:");
    return headers;
}

struct curl_slist *ce_as_curl_list(struct ce_arena *arena, const struct ce_strings *strings)
{
    struct curl_slist *list = NULL;
    for (size_t i = strings->count; i--;) {
        struct curl_slist *link = CE_NEW(arena, struct curl_slist, 1);
        *link = (struct curl_slist){(char *)strings->items[i], list};
        list = link;
    }
    return list;
}

static bool fail_with_status(struct ce_attempt *attempt, struct ce_error *err)
{
    const struct ce_http_request *request = attempt->request;
    long status = attempt->reply.status;
    attempt->retryable = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                         (status == 409 && request->retry_conflicts);
    if (request->should_retry)
        attempt->retryable =
            request->should_retry(request->credentials, &attempt->reply, attempt->retryable);
    enum ce_error_kind kind = CE_UNREACHABLE;
    if (status == 404 || status == 410)
        kind = CE_NOT_FOUND;
    else if (status == 401 || status == 403)
        kind = CE_DENIED;
    else if (status == 412)
        kind = CE_EXISTS;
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
        return false;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
        attempt->never_connected = true;
        break;
    default:
        break;
    }
    attempt->retryable = true;
    return ce_hint(err, "check the address, the network and the *_proxy variables");
}

static bool check_outcome(struct ce_attempt *attempt, const struct transfer *transfer,
                          CURLcode code, struct ce_error *err)
{
    const struct ce_http_request *request = attempt->request;
    long status = attempt->reply.status;
    if (transfer->failed_locally)
        return false;
    if (request->length && (status == 416 || attempt->delivered == request->length))
        return true;
    if (status >= 300)
        return fail_with_status(attempt, err);
    if (transfer->stalled) {
        attempt->retryable = true;
        attempt->never_connected = status == 0;
        ce_error_set(err, CE_UNREACHABLE, "nothing arrived for %" PRIu64 " s",
                     attempt->stall_seconds);
        return ce_hint(err, "check the network, or raise CUDAENV_STALL_TIMEOUT");
    }
    if (code == CURLE_OK && request->offset + attempt->delivered < transfer->total)
        code = CURLE_PARTIAL_FILE;
    return code == CURLE_OK || fail_with_code(attempt, code, err);
}

/* Moves `url` on to `location`. The login of the first URL goes only to its own origin, and a login
 * that the server suggests goes nowhere. */
static bool redirect(struct ce_arena *arena, const struct ce_url *first, const char *location,
                     struct ce_url *url, struct ce_error *err)
{
    bool was_secure = ce_equal(url->scheme, "https");
    if (!ce_url_parse(arena, location, url, err) || (was_secure && !ce_equal(url->scheme, "https")))
        return ce_fail(err, CE_UNREACHABLE, "the server redirects to a protocol that is less safe");
    url->login = ce_url_same_origin(first, url) ? first->login : "";
    return true;
}

/* libcurl would pass every header but Authorization on to another host, among them S3's session
 * token. So redirects are followed here. */
static bool follow_redirects(CURL *curl, struct ce_arena *arena, struct ce_attempt *attempt,
                             struct ce_error *err)
{
    const struct ce_http_request *request = attempt->request;
    struct ce_url first;
    if (!ce_url_parse(arena, request->url, &first, err))
        return false;
    struct ce_url url = first;
    for (unsigned redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
        struct ce_strings headers = plain_headers(arena, attempt);
        if (request->authorize && ce_url_same_origin(&url, &first) &&
            !request->authorize(request->credentials, request, &first, arena, &headers, err))
            return false;
        set_options(curl, request, ce_url_text(arena, &url));
        if (request->found_at) {
            ce_buf_truncate(request->found_at, 0);
            ce_buf_add(request->found_at, ce_url_text(arena, &url));
        }
        int64_t milliseconds_left = (attempt->deadline - ce_os_ticks()) / (CE_SECOND / 1000);
        if (attempt->deadline)
            ce_curl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)CE_MAX(milliseconds_left, 1));
        ce_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, ce_as_curl_list(arena, &headers));

        struct transfer transfer = {.curl = curl,
                                    .request = request,
                                    .stall_seconds = attempt->stall_seconds,
                                    .delivered = attempt->delivered,
                                    .err = err};
        CURLcode code = run_transfer(&transfer);
        attempt->delivered = transfer.delivered;
        attempt->reply = transfer.reply;
        attempt->retry_after = transfer.retry_after;

        const char *location = NULL;
        ce_curl.easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
        if (!location || request->no_redirects || transfer.failed_locally)
            return check_outcome(attempt, &transfer, code, err);
        if (!redirect(arena, &first, location, &url, err))
            return false;
    }
    return ce_fail(err, CE_UNREACHABLE, "the server redirects more than %d times", REDIRECT_LIMIT);
}

bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err)
{
    struct ce_arena arena = {0};
    attempt->retryable = false;
    attempt->never_connected = false;
    attempt->reply.status = 0;
    attempt->retry_after = 0;
    bool ok = follow_redirects(curl, &arena, attempt, err);
    ce_arena_free(&arena);
    return ok;
}
