#include "attempt.h"

#include "cudaenv/address.h"
#include "cudaenv/files.h"

#include <inttypes.h>
#include <stdlib.h>

#define FIRST_PAUSE (CE_SECOND / 4)
#define LONGEST_PAUSE (30 * CE_SECOND)
/* A host that never answered is given up sooner, so that the next source gets its turn. */
#define RETRIES_WITHOUT_CONTACT 2

struct ce_http {
    const struct ce_context *context;
    CURL *curl;
    bool had_contact;
};

struct ce_http *ce_http_new(const struct ce_context *context)
{
    struct ce_http *http = ce_resize(NULL, 1, sizeof *http);
    *http = (struct ce_http){.context = context};
    return http;
}

void ce_http_free(struct ce_http *http)
{
    if (http && http->curl)
        ce_curl.easy_cleanup(http->curl);
    free(http);
}

static bool prepare(struct ce_http *http, struct ce_error *err)
{
    if (http->context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "--offline forbids it");
        return ce_hint(err, "run the command once without --offline");
    }
    return http->curl || (ce_curl_load(err) && ((http->curl = ce_curl.easy_init()) ||
                                                ce_fail(err, CE_FAILED, "libcurl does not start")));
}

/* Doubles each time, with up to a quarter of jitter so that a fleet does not return in step. */
static int64_t pause_before(uint64_t retry, const struct ce_attempt *attempt)
{
    int64_t pause = CE_MIN(FIRST_PAUSE << CE_MIN(retry, 16), LONGEST_PAUSE);
    return CE_MAX(pause + ce_os_ticks() % (pause / 4), attempt->server_pause);
}

static bool wait_for(int64_t pause, const struct ce_http_request *request, struct ce_error *err)
{
    for (int64_t end = ce_os_ticks() + pause; ce_os_ticks() < end; ce_os_sleep(CE_SECOND / 50))
        if (!ce_request_still_wanted(request, err))
            return false;
    return true;
}

static bool send_with_retries(struct ce_http *http, const struct ce_http_request *request,
                              const char *shown, struct ce_error *err)
{
    struct ce_attempt attempt = {.request = request, .stall_seconds = 30};
    uint64_t retries = 5;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &attempt.stall_seconds, err) ||
        !ce_number_setting("CUDAENV_RETRIES", 0, 100, &retries, err) || !prepare(http, err))
        return false;
    for (uint64_t retry = 0;; retry++) {
        uint64_t before = attempt.delivered;
        bool ok = ce_attempt_run(http->curl, &attempt, err);
        http->had_contact |= !attempt.never_connected;
        if (ok)
            return true;
        /* A long download over a poor link may break any number of times, as long as it advances.
         */
        if (attempt.delivered > before)
            retry = 0;
        uint64_t allowed = http->had_contact ? retries : CE_MIN(retries, RETRIES_WITHOUT_CONTACT);
        if (!attempt.worth_repeating || request->single_attempt || retry >= allowed)
            return false;
        int64_t pause = pause_before(retry, &attempt);
        ce_say(http->context, CE_STATUS, "Retrying %s in %.1f s: %s", shown,
               (double)pause / CE_SECOND, err->message);
        if (!wait_for(pause, request, err))
            return false;
    }
}

bool ce_http_send(struct ce_http *http, const struct ce_http_request *request, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *shown = ce_address_show(&arena, request->url);
    ce_say(http->context, CE_DETAIL, "GET %s", shown);
    bool ok = send_with_retries(http, request, shown, err);
    if (!ok && err->kind != CE_INTERRUPTED)
        ce_error_add_context(err, "cannot download %s", shown);
    ce_arena_free(&arena);
    return ok;
}

struct document {
    struct ce_buf *body;
    uint64_t limit;
};

static bool add_to_document(void *user, const void *bytes, size_t size, struct ce_error *err)
{
    const struct document *document = user;
    if (document->body->size + size > document->limit)
        return ce_fail(err, CE_INTEGRITY, "it is larger than the limit of %" PRIu64 " bytes",
                       document->limit);
    ce_buf_add_bytes(document->body, bytes, size);
    return true;
}

bool ce_fetch(const struct ce_context *context, const char *address, uint64_t limit,
              bool single_attempt, struct ce_buf *body, struct ce_error *err)
{
    ce_buf_truncate(body, 0);
    if (!ce_address_is_remote(address))
        return ce_read_file(address, limit, body, err);
    struct document document = {body, limit};
    struct ce_http_request request = {.url = address,
                                      .sink = add_to_document,
                                      .user = &document,
                                      .single_attempt = single_attempt};
    struct ce_http *http = ce_http_new(context);
    bool ok = ce_http_send(http, &request, err);
    ce_http_free(http);
    return ok;
}
