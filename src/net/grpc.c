#include "cudaenv/net/grpc.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "request.h"

#include <stdlib.h>

/* A message follows a byte that says whether it is compressed, and its size in four. */
#define PREFIX_SIZE 5
#define HEADERS_LIMIT CE_MIB
#define NO_STATUS (-1)
#define STATUS_PERMISSION_DENIED 7
#define STATUS_UNAUTHENTICATED 16
/* A shorter word of a header's value could be an ordinary one. */
#define SHORTEST_SECRET 4

struct exchange {
    struct ce_grpc_call *call;
    struct ce_error *err;
    struct ce_arena arena;
    bool is_stopped; /* `err` then says why. */
    bool is_stalled;

    struct ce_buf incoming;
    bool has_heard;
    uint64_t header_bytes;
    long http_status;
    int64_t status;
    const char *status_text;

    int64_t last_activity;
    curl_off_t bytes_moved;
};

const char *ce_grpc_harmless(struct ce_arena *arena, const struct ce_grpc_server *server,
                             const char *text)
{
    char *shown = ce_copy(arena, text);
    CE_EACH (header, &server->headers) {
        const struct ce_strings words = ce_words(arena, strchr(*header, ':') + 1, " ");
        CE_EACH (word, &words)
            if (strlen(*word) >= SHORTEST_SECRET)
                shown = ce_replace(arena, ce_replace(arena, shown, *word, CE_HIDDEN),
                                   ce_percent_decode(arena, *word), CE_HIDDEN);
    }
    for (char *at = shown; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = ' ';
    return ce_trim(arena, ce_format(arena, "%.300s", shown));
}

bool ce_grpc_fail(const struct ce_grpc_server *server, int64_t status, const char *text,
                  struct ce_error *err)
{
    /* clang-format off */
    static const char *const names[] = {
        "OK", "CANCELLED", "UNKNOWN", "INVALID_ARGUMENT", "DEADLINE_EXCEEDED", "NOT_FOUND",
        "ALREADY_EXISTS", "PERMISSION_DENIED", "RESOURCE_EXHAUSTED", "FAILED_PRECONDITION",
        "ABORTED", "OUT_OF_RANGE", "UNIMPLEMENTED", "INTERNAL", "UNAVAILABLE", "DATA_LOSS",
        "UNAUTHENTICATED"};
    /* clang-format on */
    struct ce_arena arena = {0};
    const char *shown = ce_grpc_harmless(&arena, server, text);
    bool is_denied = status == STATUS_PERMISSION_DENIED || status == STATUS_UNAUTHENTICATED;
    ce_error_set(err, is_denied ? CE_DENIED : CE_UNAVAILABLE, "it answered %s%s%s",
                 status >= 0 && status < (int64_t)CE_COUNT(names) ? names[status] : "UNKNOWN",
                 *shown ? ": " : "", shown);
    ce_arena_free(&arena);
    return false;
}

void ce_grpc_add_message(struct ce_buf *body, const void *message, size_t size)
{
    unsigned char *prefix = ce_buf_extend(body, PREFIX_SIZE);
    for (unsigned i = 0; i < PREFIX_SIZE; i++)
        prefix[i] = (unsigned char)((uint64_t)size >> 8 * (PREFIX_SIZE - 1 - i));
    ce_buf_add_bytes(body, message, size);
}

/* The status comes as a trailer, or as a header where there is no message. */
static size_t on_header(char *bytes, size_t unit, size_t count, void *user)
{
    struct exchange *exchange = user;
    struct ce_arena *arena = &exchange->arena;
    exchange->header_bytes += unit * count;
    if (exchange->header_bytes > HEADERS_LIMIT)
        return 0;
    const char *line = ce_copy_bytes(arena, bytes, unit * count), *value;
    if ((value = ce_after(line, "HTTP/2 "))) {
        exchange->http_status = strtol(value, NULL, 10);
        exchange->has_heard = true;
    } else if ((value = ce_after(line, "grpc-status:"))) {
        exchange->status = strtol(value, NULL, 10);
    } else if ((value = ce_after(line, "grpc-message:"))) {
        exchange->status_text = ce_percent_decode(arena, ce_trim(arena, value));
    }
    return unit * count;
}

static bool deliver_messages(struct exchange *exchange)
{
    struct ce_buf *incoming = &exchange->incoming;
    while (incoming->size >= PREFIX_SIZE) {
        uint64_t size = 0;
        for (unsigned i = 0; i < PREFIX_SIZE; i++)
            size = size << 8 | (unsigned char)incoming->data[i];
        if (size > CE_GRPC_MESSAGE_LIMIT)
            return ce_fail(exchange->err, CE_INTEGRITY,
                           "it sent a message that is compressed, or larger than 16 MiB");
        if (incoming->size - PREFIX_SIZE < size)
            break;
        if (exchange->call->receive &&
            !exchange->call->receive(exchange->call->user, incoming->data + PREFIX_SIZE, size,
                                     exchange->err))
            return false;
        size_t rest = incoming->size - PREFIX_SIZE - size;
        memmove(incoming->data, incoming->data + PREFIX_SIZE + size, rest);
        ce_buf_truncate(incoming, rest);
    }
    return true;
}

static size_t on_body(char *bytes, size_t unit, size_t count, void *user)
{
    struct exchange *exchange = user;
    if (exchange->http_status != 200 || exchange->is_stopped)
        return 0;
    ce_buf_add_bytes(&exchange->incoming, bytes, unit * count);
    exchange->is_stopped = !deliver_messages(exchange);
    return exchange->is_stopped ? 0 : unit * count;
}

static int on_progress(void *user, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                       curl_off_t sent)
{
    (void)to_receive, (void)to_send;
    struct exchange *exchange = user;
    const struct ce_grpc_call *call = exchange->call;
    int64_t now = ce_os_ticks();
    if (received + sent != exchange->bytes_moved)
        exchange->last_activity = now;
    exchange->bytes_moved = received + sent;
    exchange->is_stalled = call->silence && now - exchange->last_activity > call->silence;
    if (!exchange->is_stopped && call->go_on)
        exchange->is_stopped = !call->go_on(call->user, exchange->err);
    return exchange->is_stalled || exchange->is_stopped;
}

static void set_server(CURL *curl, const struct ce_grpc_server *server, struct exchange *exchange)
{
    struct ce_arena *arena = &exchange->arena;
    struct ce_strings headers = {0};
    CE_PUSH(arena, &headers, "content-type: application/grpc");
    CE_PUSH(arena, &headers, "te: trailers");
    CE_PUSH(arena, &headers, "Expect:");
    CE_EACH (header, &server->headers)
        CE_PUSH(arena, &headers, *header);
    ce_curl.easy_setopt(curl, CURLOPT_URL,
                        ce_format(arena, "%s/%s", server->url, exchange->call->method));
    ce_curl.easy_setopt(curl, CURLOPT_HTTPHEADER, ce_as_curl_list(arena, &headers));
    ce_curl.easy_setopt(curl, CURLOPT_USERAGENT, "cudaenv/" CE_VERSION);
    ce_curl.easy_setopt(curl, CURLOPT_HTTPPROXYTUNNEL, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_SSLCERT, server->certificate_file);
    ce_curl.easy_setopt(curl, CURLOPT_SSLKEY, server->key_file);
    ce_set_trusted_certificates(curl, server->ca_file);
}

/* libcurl 7.88 fails a second request that asks for prior knowledge, and without that it keeps
 * using HTTP/2 on the connection that it has. */
static CURLcode perform(CURL *curl, bool is_connected, const struct ce_grpc_server *server,
                        struct exchange *exchange)
{
    ce_curl.easy_reset(curl);
    bool is_secure = ce_after(server->url, "https:");
    long version =
        is_connected || is_secure ? CURL_HTTP_VERSION_2_0 : CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE;
    if (ce_curl.easy_setopt(curl, CURLOPT_HTTP_VERSION, version) != CURLE_OK)
        return CURLE_NOT_BUILT_IN;
    set_server(curl, server, exchange);
    ce_curl.easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)exchange->call->body.size);
    ce_curl.easy_setopt(curl, CURLOPT_POSTFIELDS, exchange->call->body.data);
    ce_curl.easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    ce_curl.easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 512L * 1024);
    ce_curl.easy_setopt(curl, CURLOPT_TIMEOUT_MS,
                        (long)CE_MIN(exchange->call->timeout / (CE_SECOND / 1000), INT32_MAX));
    ce_curl.easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    ce_curl.easy_setopt(curl, CURLOPT_HEADERDATA, exchange);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    ce_curl.easy_setopt(curl, CURLOPT_WRITEDATA, exchange);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    ce_curl.easy_setopt(curl, CURLOPT_XFERINFODATA, exchange);
    ce_curl.easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    exchange->last_activity = ce_os_ticks();
    return ce_curl.easy_perform(curl);
}

static bool is_about_connecting(CURLcode code)
{
    return code == CURLE_COULDNT_RESOLVE_PROXY || code == CURLE_COULDNT_RESOLVE_HOST ||
           code == CURLE_COULDNT_CONNECT || code == CURLE_SSL_CONNECT_ERROR ||
           code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
           code == CURLE_SSL_CACERT_BADFILE || code == CURLE_URL_MALFORMAT;
}

static bool judge(const struct ce_grpc_server *server, const struct exchange *exchange,
                  CURLcode code, struct ce_error *err)
{
    enum ce_grpc_failure *failure = &exchange->call->failure;
    *failure = CE_GRPC_STOPPED;
    if (exchange->is_stopped)
        return false;
    if (exchange->status != NO_STATUS) {
        if (!exchange->status)
            return true;
        ce_grpc_fail(server, exchange->status, exchange->status_text, err);
        *failure = err->kind == CE_DENIED ? CE_GRPC_UNREACHABLE : CE_GRPC_REFUSED;
        return false;
    }
    *failure = CE_GRPC_UNREACHABLE;
    if (code == CURLE_NOT_BUILT_IN)
        return ce_fail(err, CE_UNSUPPORTED, "this libcurl has no HTTP/2");
    if (exchange->is_stalled || code == CURLE_OPERATION_TIMEDOUT)
        return ce_fail(err, CE_UNREACHABLE,
                       "it is too slow; a larger CUDAENV_STALL_TIMEOUT allows it longer");
    if (exchange->has_heard && exchange->http_status != 200) {
        bool is_denied = exchange->http_status == 401 || exchange->http_status == 403;
        return ce_fail(err, is_denied ? CE_DENIED : CE_UNREACHABLE, "it answered HTTP %ld",
                       exchange->http_status);
    }
    if (!is_about_connecting(code))
        *failure = CE_GRPC_BROKEN;
    return ce_fail(err, CE_UNREACHABLE, "%s",
                   code == CURLE_OK ? "its answer is not one of gRPC"
                                    : ce_curl.easy_strerror(code));
}

static bool run_once(struct ce_grpc_channel *channel, struct ce_grpc_call *call, bool *has_heard,
                     struct ce_error *err)
{
    bool is_connected = channel->handle;
    if (!is_connected && !(channel->handle = ce_curl.easy_init()))
        return ce_fail(err, CE_FAILED, "libcurl does not start");
    struct exchange exchange = {.call = call, .err = err, .status = NO_STATUS, .status_text = ""};
    CURLcode code = perform(channel->handle, is_connected, channel->server, &exchange);
    bool ok = judge(channel->server, &exchange, code, err);
    /* A closing connection calls back, and the exchange will be gone by then. */
    ce_curl.easy_reset(channel->handle);
    if (code != CURLE_OK || exchange.status == NO_STATUS)
        ce_grpc_close(channel);
    *has_heard = exchange.has_heard;
    ce_buf_free(&exchange.incoming);
    ce_arena_free(&exchange.arena);
    return ok;
}

/* The server may have closed a connection that was kept. */
bool ce_grpc_run(struct ce_grpc_channel *channel, struct ce_grpc_call *call, struct ce_error *err)
{
    bool was_connected = channel->handle, has_heard = false;
    call->failure = CE_GRPC_UNREACHABLE;
    bool ok =
        ce_curl_load(err) && (run_once(channel, call, &has_heard, err) ||
                              (was_connected && !has_heard && call->failure == CE_GRPC_BROKEN &&
                               run_once(channel, call, &has_heard, err)));
    ce_buf_free(&call->body);
    return ok;
}

void ce_grpc_close(struct ce_grpc_channel *channel)
{
    if (channel->handle)
        ce_curl.easy_cleanup(channel->handle);
    channel->handle = NULL;
}
