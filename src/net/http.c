#include "cudaenv/net/http.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "request.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#define USUAL_RETRIES 5
#define USUAL_STALL_SECONDS 30
#define SHORT_WAIT_SECONDS 5
#define FIRST_PAUSE (CE_SECOND / 4)
#define LONGEST_PAUSE (30 * CE_SECOND)
/* A host that never answered is given up sooner, so that the next source gets its turn. */
#define RETRIES_WITHOUT_CONTACT 2

struct ce_http {
    const struct ce_context *context;
    atomic_bool had_contact;
    bool limits_throttling;
    pthread_mutex_t mutex;   /* guards the members below */
    int64_t throttle_budget; /* the nanoseconds that are left */
    int64_t throttled_until; /* in ticks; time before this is paid for already */
    struct ce_arena arena;
    struct {
        CE_VECTOR(CURL *);
    } idle;
};

struct ce_http *ce_http_new(const struct ce_context *context)
{
    struct ce_http *http = ce_resize(NULL, 1, sizeof *http);
    *http = (struct ce_http){.context = context, .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (context->deadline)
        ce_http_limit_throttling(http, SHORT_WAIT_SECONDS);
    return http;
}

void ce_http_limit_throttling(struct ce_http *http, uint64_t seconds)
{
    http->limits_throttling = true;
    http->throttle_budget = (int64_t)seconds * CE_SECOND;
}

void ce_http_free(struct ce_http *http)
{
    if (!http)
        return;
    CE_EACH (curl, &http->idle)
        ce_curl.easy_cleanup(*curl);
    ce_arena_free(&http->arena);
    free(http);
}

static bool take_handle(struct ce_http *http, CURL **curl, struct ce_error *err)
{
    if (http->context->offline) {
        ce_error_set(err, CE_UNREACHABLE, "--offline forbids it");
        return ce_hint(err, "run the command once without --offline");
    }
    if (!ce_curl_load(err))
        return false;
    pthread_mutex_lock(&http->mutex);
    *curl = http->idle.count ? http->idle.items[--http->idle.count] : ce_curl.easy_init();
    pthread_mutex_unlock(&http->mutex);
    return *curl || ce_fail(err, CE_FAILED, "libcurl does not start");
}

static void return_handle(struct ce_http *http, CURL *curl)
{
    pthread_mutex_lock(&http->mutex);
    if (curl)
        CE_PUSH(&http->arena, &http->idle, curl);
    pthread_mutex_unlock(&http->mutex);
}

/* The pause doubles with each retry. Up to a quarter is added at random, so that the machines of a
 * fleet do not all come back at once. */
static int64_t pause_before(uint64_t retry, const struct ce_attempt *attempt)
{
    int64_t pause = CE_MIN(FIRST_PAUSE << CE_MIN(retry, 16), LONGEST_PAUSE);
    return CE_MAX(pause + ce_os_ticks() % (pause / 4), attempt->retry_after);
}

/* Takes a pause from the budget if it fits. Time in which several threads wait is paid for once. */
static bool afford_pause(struct ce_http *http, int64_t pause)
{
    pthread_mutex_lock(&http->mutex);
    int64_t now = ce_os_ticks();
    int64_t cost = CE_MAX(now + pause - CE_MAX(now, http->throttled_until), 0);
    bool fits = cost <= http->throttle_budget;
    if (fits) {
        http->throttle_budget -= cost;
        http->throttled_until = CE_MAX(http->throttled_until, now + pause);
    }
    pthread_mutex_unlock(&http->mutex);
    return fits;
}

static bool fail_throttled(struct ce_error *err)
{
    ce_error_add_context(err, "the service is throttling requests");
    err->kind = CE_UNAVAILABLE;
    return ce_hint(err, "try again later; on GitHub, CUDAENV_THROTTLE_WAIT and CUDAENV_RETRIES "
                        "allow a longer wait");
}

static bool wait_for(int64_t pause, const struct ce_http_request *request, struct ce_error *err)
{
    for (int64_t end = ce_os_ticks() + pause; ce_os_ticks() < end; ce_os_sleep(CE_SECOND / 50))
        if (!ce_request_check_cancelled(request, err))
            return false;
    return true;
}

/* Only a download or a range goes on where it broke. Any other document, such as a listing, may
 * differ the next time, so what arrived of it is dropped. */
static void start_over(struct ce_attempt *attempt)
{
    const struct ce_http_request *request = attempt->request;
    if (request->sink || request->length)
        return;
    if (request->into)
        ce_buf_truncate(request->into, request->into->size - attempt->delivered);
    attempt->delivered = 0;
}

static bool send_with_retries(struct ce_http *http, CURL *curl, struct ce_attempt *attempt,
                              const char *shown, struct ce_error *err)
{
    const struct ce_http_request *request = attempt->request;
    attempt->deadline = http->context->deadline;
    bool fail_fast = attempt->deadline;
    uint64_t retries = fail_fast ? 1 : USUAL_RETRIES;
    attempt->stall_seconds =
        fail_fast || request->short_timeout ? SHORT_WAIT_SECONDS : USUAL_STALL_SECONDS;
    if (!ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &attempt->stall_seconds, err) ||
        !ce_number_setting("CUDAENV_RETRIES", 0, 100, &retries, err))
        return false;
    for (uint64_t retry = 0;; retry++) {
        uint64_t before = attempt->delivered;
        bool ok = ce_attempt_run(curl, attempt, err);
        if (!attempt->never_connected)
            http->had_contact = true;
        if (ok)
            return true;
        start_over(attempt);
        /* A long download over a poor link may break any number of times while it advances. */
        if (attempt->delivered > before)
            retry = 0;
        uint64_t allowed = http->had_contact ? retries : CE_MIN(retries, RETRIES_WITHOUT_CONTACT);
        if (!attempt->retryable || request->single_attempt)
            return false;
        int64_t pause = pause_before(retry, attempt);
        bool throttled = attempt->reply.status == 429 || attempt->retry_after;
        if (throttled && http->limits_throttling &&
            (retry >= allowed || !afford_pause(http, pause)))
            return fail_throttled(err);
        if (retry >= allowed || (fail_fast && ce_os_ticks() + pause >= attempt->deadline))
            return false;
        ce_log(http->context, CE_STATUS, "Retrying %s in %.1f s: %s", shown,
               (double)pause / CE_SECOND, err->message);
        if (!wait_for(pause, request, err))
            return false;
    }
}

bool ce_http_send(struct ce_http *http, const struct ce_http_request *request, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_attempt attempt = {.request = request};
    const char *method = request->method;
    const char *shown =
        request->shown_url ? request->shown_url : ce_address_show(&arena, request->url);
    CURL *curl = NULL;
    assert(!(request->sink && request->into));
    ce_log(http->context, CE_DETAIL, "%s %s", method ? method : "GET", shown);
    bool ok = take_handle(http, &curl, err) && send_with_retries(http, curl, &attempt, shown, err);
    return_handle(http, curl);
    if (request->reply)
        *request->reply = attempt.reply;
    if (!ok && err->kind != CE_INTERRUPTED)
        ce_error_add_context(err, "cannot %s %s", method ? method : "download", shown);
    ce_arena_free(&arena);
    return ok;
}

bool ce_fetch(const struct ce_context *context, const char *address, uint64_t limit,
              bool single_attempt, struct ce_buf *body, struct ce_error *err)
{
    ce_buf_truncate(body, 0);
    if (!ce_address_is_remote(address))
        return ce_read_file(address, limit, body, err);
    struct ce_http_request request = {
        .url = address, .into = body, .limit = limit, .single_attempt = single_attempt};
    struct ce_http *http = ce_http_new(context);
    bool ok = ce_http_send(http, &request, err);
    ce_http_free(http);
    return ok;
}
