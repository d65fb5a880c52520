#include "transfer.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

#include <inttypes.h>

#define MOST_REDIRECTS 10

static void set_connection_options(CURL *curl, const char *url)
{
    ce_curl.easy_setopt(curl, CURLOPT_URL, url);
    ce_curl.easy_setopt(curl, CURLOPT_USERAGENT, "cudaenv/" CE_VERSION);
    ce_curl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
    /* Windows' own store. A revocation list that cannot be reached is no reason to fail. */
    if (ce_os_traits.windows_names)
        ce_curl.easy_setopt(curl, CURLOPT_SSL_OPTIONS,
                            (long)(CURLSSLOPT_REVOKE_BEST_EFFORT |
                                   (ce_os_variable("SSL_CERT_FILE") ? 0 : CURLSSLOPT_NATIVE_CA)));
#ifdef CE_BUNDLED
    /* The bundle's libcurl knows only the folder that it was built in. */
    static const char *const stores[] = {"/etc/ssl/cert.pem", "/etc/ssl/ca-bundle.pem",
                                         "/etc/pki/tls/certs/ca-bundle.crt",
                                         "/etc/ssl/certs/ca-certificates.crt"};
    ce_curl.easy_setopt(curl, CURLOPT_CAPATH, NULL);
    for (size_t i = 0; i < CE_COUNT(stores); i++)
        if (ce_type_of(stores[i]) == CE_REGULAR)
            ce_curl.easy_setopt(curl, CURLOPT_CAINFO, stores[i]);
#endif
    /* The curl program reads these two; the library does not. */
    if (ce_os_variable("SSL_CERT_FILE"))
        ce_curl.easy_setopt(curl, CURLOPT_CAINFO, ce_os_variable("SSL_CERT_FILE"));
    if (ce_os_variable("SSL_CERT_DIR"))
        ce_curl.easy_setopt(curl, CURLOPT_CAPATH, ce_os_variable("SSL_CERT_DIR"));
}

static struct curl_slist *headers_for(struct ce_arena *arena, const struct ce_attempt *attempt,
                                      const char *url)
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
    if (request->authorize && ce_address_same_origin(arena, url, request->url))
        request->authorize(request->credentials, request, arena, &headers);
    /* Asking first costs a round trip, which only a large body is worth. */
    if (request->upload_size < CE_MIB)
        CE_PUSH(arena, &headers, "Expect:");
    struct curl_slist *list = CE_NEW(arena, struct curl_slist, headers.count + 1);
    for (size_t i = 0; i < headers.count; i++)
        list[i] = (struct curl_slist){(char *)headers.items[i],
                                      i + 1 < headers.count ? &list[i + 1] : NULL};
    return headers.count ? list : NULL;
}

static bool fail_with_status(const struct ce_transfer *transfer, long status, struct ce_error *err)
{
    struct ce_attempt *attempt = transfer->attempt;
    curl_off_t pause = 0;
    ce_curl.easy_getinfo(transfer->curl, CURLINFO_RETRY_AFTER, &pause);
    attempt->server_pause = CE_MAX(CE_MIN(pause, 300), 0) * CE_SECOND;
    attempt->worth_repeating = status == 408 || status == 429 || (status >= 500 && status != 501) ||
                               (status == 409 && attempt->request->repeat_conflicts);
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
    attempt->worth_repeating = true;
    return ce_hint(err, "check the address, the network and the *_proxy variables");
}

static bool judge(const struct ce_transfer *transfer, CURLcode code, struct ce_error *err)
{
    struct ce_attempt *attempt = transfer->attempt;
    const struct ce_http_request *request = attempt->request;
    long status = attempt->reply.status;
    if (transfer->failed_locally)
        return false;
    if (request->length && (status == 416 || attempt->delivered == request->length))
        return true;
    if (status >= 300)
        return fail_with_status(transfer, status, err);
    if (transfer->stalled) {
        attempt->worth_repeating = true;
        attempt->never_connected = status == 0;
        ce_error_set(err, CE_UNREACHABLE, "nothing arrived for %" PRIu64 " s",
                     attempt->stall_seconds);
        return ce_hint(err, "check the network, or raise CUDAENV_STALL_TIMEOUT");
    }
    if (code == CURLE_OK && request->offset + attempt->delivered < transfer->total)
        code = CURLE_PARTIAL_FILE;
    return code == CURLE_OK || fail_with_code(attempt, code, err);
}

/* libcurl would hand every header but Authorization on to another host, so redirects are ours. */
static bool follow(CURL *curl, struct ce_arena *arena, struct ce_attempt *attempt,
                   struct ce_error *err)
{
    const char *url = attempt->request->url;
    for (unsigned redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
        struct ce_transfer transfer = {.curl = curl, .attempt = attempt, .err = err};
        const char *next = NULL;
        ce_curl.easy_reset(curl);
        set_connection_options(curl, url);
        ce_curl.easy_setopt(curl, CURLOPT_CUSTOMREQUEST, attempt->request->method);
        ce_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, headers_for(arena, attempt, url));
        CURLcode code = ce_transfer_run(&transfer);
        ce_curl.easy_getinfo(curl, CURLINFO_REDIRECT_URL, &next);
        if (!next || transfer.failed_locally)
            return judge(&transfer, code, err);
        if (!ce_address_is_remote(next) || (ce_after(url, "https:") && !ce_after(next, "https:")))
            return ce_fail(err, CE_UNREACHABLE,
                           "the server redirects to a protocol that is less safe");
        url = ce_address_redirect(arena, attempt->request->url, next);
    }
    return ce_fail(err, CE_UNREACHABLE, "the server redirects more than %d times", MOST_REDIRECTS);
}

bool ce_attempt_run(CURL *curl, struct ce_attempt *attempt, struct ce_error *err)
{
    struct ce_arena arena = {0};
    attempt->worth_repeating = attempt->never_connected = false;
    attempt->server_pause = 0;
    bool ok = follow(curl, &arena, attempt, err);
    ce_arena_free(&arena);
    return ok;
}
