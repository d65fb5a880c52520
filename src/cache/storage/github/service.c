#include "service.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

/* GitHub counts requests by the minute, so a longer wait is unlikely to help. */
#define DEFAULT_THROTTLE_SECONDS 60

/* Returns the URL's host in lower case and without its port, or "". */
static const char *host_name(struct ce_arena *arena, const char *text)
{
    struct ce_url url;
    struct ce_error ignored;
    if (!ce_url_parse(arena, text, &url, &ignored))
        return "";
    return ce_lower(arena, ce_copy_bytes(arena, url.host, strcspn(url.host, ":")));
}

/* Decides between the protocols where a runner gives the URLs of both. GitHub's own client goes by
 * ACTIONS_CACHE_SERVICE_V2, and ignores that on an enterprise server. Container actions do not get
 * the variable, so GitHub's own service is also known by its host. */
static bool prefers_version_2(struct ce_arena *arena, const char *results_url)
{
    if (ce_ends_with(host_name(arena, results_url), ".actions.githubusercontent.com"))
        return true;
    const char *server_url = ce_os_variable("GITHUB_SERVER_URL");
    const char *server = server_url ? host_name(arena, server_url) : "github.com";
    bool enterprise = !ce_equal(server, "github.com") && !ce_ends_with(server, ".ghe.com") &&
                      !ce_ends_with(server, ".localhost");
    return ce_os_variable("ACTIONS_CACHE_SERVICE_V2") && !enterprise;
}

static bool fail_without_service(struct ce_error *err)
{
    ce_error_set(err, CE_UNAVAILABLE,
                 "there is no cache service here: the github remote needs ACTIONS_RESULTS_URL and "
                 "ACTIONS_RUNTIME_TOKEN, or ACTIONS_CACHE_URL");
    return ce_hint(err, "a runner with a cache service gives them only to actions; for a 'run' "
                        "step, use cudaenv's setup action with 'export-cache-token: true'");
}

bool ce_service_open(const struct ce_context *context, struct ce_service *service,
                     struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *v1_url, *v2_url;
    uint64_t throttle_seconds = DEFAULT_THROTTLE_SECONDS;
    *service = (struct ce_service){.context = context, .arena = arena};
    if (!ce_http_setting(arena, "ACTIONS_CACHE_URL", &v1_url, err) ||
        !ce_http_setting(arena, "ACTIONS_RESULTS_URL", &v2_url, err) ||
        !ce_http_setting(arena, "ACTIONS_RUNTIME_TOKEN", &service->token, err) ||
        !ce_number_setting("CUDAENV_THROTTLE_WAIT", 0, 86400, &throttle_seconds, err))
        return false;
    bool v2 = v2_url && service->token && (!v1_url || prefers_version_2(arena, v2_url));
    if (!v2 && !v1_url)
        return fail_without_service(err);
    if (!ce_url_parse(arena, v2 ? v2_url : v1_url, &service->url, err))
        return ce_wrap(err, "%s", v2 ? "ACTIONS_RESULTS_URL" : "ACTIONS_CACHE_URL");
    service->protocol = v2 ? &ce_service_v2 : &ce_service_v1;
    service->http = ce_http_new(context);
    ce_http_limit_throttling(service->http, throttle_seconds);
    return true;
}

void ce_service_close(struct ce_service *service)
{
    ce_http_free(service->http);
}

/* The paths of version 1 start with a secret, so messages show only a URL's host and last name. */
static bool send(const struct ce_service *service, struct ce_http_request *request,
                 struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_url url;
    bool ok = ce_url_parse(&arena, request->url, &url, err);
    if (ok)
        request->shown_url =
            ce_format(&arena, "%s://%s/.../%s", url.scheme, url.host, ce_path_name(url.path));
    ok = ok && ce_http_send(service->http, request, err);
    request->shown_url = NULL;
    ce_arena_free(&arena);
    return ok;
}

bool ce_service_download(const struct ce_service *service, const char *url, uint64_t offset,
                         uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    struct ce_http_request request = {
        .url = url, .offset = offset, .length = size, .into = bytes, .limit = size};
    return !size || send(service, &request, err);
}

const char *ce_service_text(const struct ce_service *service, const json_t *object,
                            const char *name, const char *other_name)
{
    const json_t *member = json_object_get(object, name);
    const char *text = json_string_value(member ? member : json_object_get(object, other_name));
    return ce_copy(service->arena, text ? text : "");
}

const char *ce_service_reason(const struct ce_service *service, const json_t *answer)
{
    const char *reason = ce_service_text(service, answer, "msg", "message");
    if (service->token && strstr(reason, service->token))
        return "";
    return ce_format(service->arena, "%.200s", reason);
}

bool ce_service_call(const struct ce_service *service, struct ce_http_request *request,
                     json_t *question, json_t **answer, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    struct ce_buf body = {0};
    struct ce_http_reply reply = {0};
    if (question) {
        const char *text = ce_json_finish(arena, question);
        request->upload = text;
        request->upload_size = strlen(text);
        CE_PUSH(arena, &request->headers, "Content-Type: application/json");
    }
    request->authorize = ce_http_fixed_header;
    if (service->token)
        request->credentials = ce_format(arena, "Authorization: Bearer %s", service->token);
    request->into = &body;
    request->limit = CE_MIB;
    request->reply = &reply;
    bool ok = send(service, request, err);
    request->into = NULL;
    request->reply = NULL;
    *answer = json_loads(ok ? ce_buf_text(&body) : reply.error_body, 0, NULL);
    bool malformed = ok && body.size && !*answer;
    ce_buf_free(&body);
    if (ok)
        return !malformed || ce_fail(err, CE_FAILED, "the cache service's answer is not JSON");
    const char *reason = ce_service_reason(service, *answer);
    if (err->kind != CE_INTERRUPTED && *reason)
        ce_error_set(err, err->kind, "%s (%s)", ce_copy(arena, err->message), reason);
    if (reply.status == 409)
        err->kind = CE_EXISTS;
    return false;
}

bool ce_service_check_match(const char *key, const struct ce_service_file *file,
                            struct ce_error *err)
{
    return (ce_after(file->key, key) && ce_address_is_remote(file->url)) ||
           ce_fail(err, CE_FAILED, "GitHub's answer lacks the key or its address");
}
