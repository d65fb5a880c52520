#include "attempt.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "transfer.h"

#include <inttypes.h>

#define REDIRECT_LIMIT 10

static void set_trusted_certificates(CURL *curl, const char *ca_file)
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
    /* A system's libcurl knows where that system keeps its certificates. The bundle's does not. */
    static const char *const stores[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* RHEL, and Fedora up to 43 */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora from 44 */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",                                 /* Alpine */
    };
    ce_curl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    for (size_t i = 0; !file && i < CE_COUNT(stores); i++)
        if (ce_type_of(stores[i]) == CE_REGULAR)
            file = stores[i];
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
    set_trusted_certificates(curl, request->ca_file);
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

static struct curl_slist *as_curl_list(struct ce_arena *arena, const struct ce_strings *strings)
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

static bool check_outcome(struct ce_attempt *attempt, const struct ce_transfer *transfer,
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
        int64_t milliseconds_left = (attempt->deadline - ce_os_ticks()) / (CE_SECOND / 1000);
        if (attempt->deadline)
            ce_curl.easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)CE_MAX(milliseconds_left, 1));
        ce_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, as_curl_list(arena, &headers));

        struct ce_transfer transfer = {.curl = curl,
                                       .request = request,
                                       .stall_seconds = attempt->stall_seconds,
                                       .delivered = attempt->delivered,
                                       .err = err};
        CURLcode code = ce_transfer_run(&transfer);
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
