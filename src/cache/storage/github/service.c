#include "service.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

/* GitHub counts requests by the minute, so a longer wait is unlikely to help. */
#define DEFAULT_THROTTLE_SECONDS 60

#define FINALIZE_ATTEMPTS 4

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

/* Returns the reason that an answer gives for a refusal, or "" if it has none that is fit to show.
 */
static const char *reason_in(const struct ce_service *service, const json_t *answer)
{
    const char *reason = ce_service_text(service, answer, "msg", "message");
    if (service->token && strstr(reason, service->token))
        return "";
    return ce_format(service->arena, "%.200s", reason);
}

/* Sends a request with the runtime token, and with `question` as its body unless that is NULL. This
 * takes over the question's reference. The caller releases `answer`, after a failure too; it is
 * NULL for a reply that is not JSON. A 409 is CE_EXISTS. */
static bool ask(const struct ce_service *service, struct ce_http_request *request, json_t *question,
                json_t **answer, struct ce_error *err)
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
    const char *reason = reason_in(service, *answer);
    if (err->kind != CE_INTERRUPTED && *reason)
        ce_error_set(err, err->kind, "%s (%s)", ce_copy(arena, err->message), reason);
    if (reply.status == 409)
        err->kind = CE_EXISTS;
    return false;
}

/* Checks the file that a lookup of `key` has found. */
static bool check_match(const char *key, const struct ce_service_file *file, struct ce_error *err)
{
    return (ce_after(file->key, key) && ce_address_is_remote(file->url)) ||
           ce_fail(err, CE_FAILED, "GitHub's answer lacks the key or its address");
}

/* Version 1 of the cache service: REST calls below _apis/artifactcache, which take the uploads too.
 */

static const char *url_of(const struct ce_service *service, const char *resource, const char *query)
{
    struct ce_url url = service->url;
    url.path = ce_format(service->arena, "%s%s_apis/artifactcache/%s", url.path,
                         ce_ends_with(url.path, "/") ? "" : "/", resource);
    url.query = query;
    return ce_url_text(service->arena, &url);
}

static struct ce_http_request request_for(const struct ce_service *service, const char *method,
                                          const char *url)
{
    struct ce_http_request request = {.method = method, .url = url};
    CE_PUSH(service->arena, &request.headers, "Accept: application/json;api-version=6.0-preview.1");
    return request;
}

static bool v1_find(const struct ce_service *service, const char *key, struct ce_service_file *file,
                    struct ce_error *err)
{
    /* As in version 2, the key is repeated as a restore key, which every server takes as a prefix.
     */
    const char *keys =
        ce_percent_encode(service->arena, ce_format(service->arena, "%s,%s", key, key), "");
    const char *query = ce_format(service->arena, "keys=%s&version=" CE_SERVICE_FILE_VERSION, keys);
    struct ce_http_request request = request_for(service, NULL, url_of(service, "cache", query));
    json_t *answer;
    bool ok = ask(service, &request, NULL, &answer, err);
    *file = (struct ce_service_file){0};
    /* A miss is a 204, which has no body. */
    if (ok && answer) {
        file->key = ce_service_text(service, answer, "cacheKey", "");
        file->url = ce_service_text(service, answer, "archiveLocation", "");
        ok = check_match(key, file, err);
    }
    json_decref(answer);
    /* So a 404 means that the service's URL is wrong. */
    if (!ok && err->kind == CE_NOT_FOUND)
        err->kind = CE_FAILED;
    return ok;
}

/* The optional "cacheSize" is left out, since the size is not known before the upload. */
static bool v1_reserve(const struct ce_service *service, const char *key,
                       struct ce_service_file *file, struct ce_error *err)
{
    struct ce_http_request request = request_for(service, "POST", url_of(service, "caches", ""));
    json_t *answer,
        *question = json_pack("{ss ss}", "key", key, "version", CE_SERVICE_FILE_VERSION);
    bool ok = ask(service, &request, question, &answer, err);
    int64_t id = json_integer_value(json_object_get(answer, "cacheId"));
    json_decref(answer);
    file->key = key;
    file->url = url_of(service, ce_format(service->arena, "caches/%" PRId64, id), "");
    return ok && (id > 0 || ce_fail(err, CE_EXISTS, "the cache service has not reserved the key"));
}

static bool v1_upload(const struct ce_service *service, const struct ce_service_file *file,
                      const struct ce_service_block *block, struct ce_error *err)
{
    struct ce_http_request request = request_for(service, "PATCH", file->url);
    request.upload = block->bytes;
    request.upload_size = block->size;
    CE_PUSH(service->arena, &request.headers, "Content-Type: application/octet-stream");
    CE_PUSH(service->arena, &request.headers,
            ce_format(service->arena, "Content-Range: bytes %" PRIu64 "-%" PRIu64 "/*",
                      block->offset, block->offset + block->size - 1));
    json_t *answer;
    bool ok = ask(service, &request, NULL, &answer, err);
    json_decref(answer);
    return ok;
}

static bool v1_commit(const struct ce_service *service, const struct ce_service_file *file,
                      unsigned blocks, uint64_t size, struct ce_error *err)
{
    (void)blocks;
    struct ce_http_request request = request_for(service, "POST", file->url);
    json_t *answer, *question = json_pack("{sI}", "size", (json_int_t)size);
    bool ok = ask(service, &request, question, &answer, err);
    json_decref(answer);
    return ok;
}

static const struct ce_service_protocol version_1 = {
    .find = v1_find, .reserve = v1_reserve, .upload = v1_upload, .commit = v1_commit};

/* Version 2 of the cache service: Twirp calls, which give signed URLs into Azure's blob storage. */

/* Takes over the question's reference. The caller releases the answer, after a failure too. */
static bool call(const struct ce_service *service, const char *method, json_t *question,
                 json_t **answer, struct ce_error *err)
{
    struct ce_http_request request = {
        .method = "POST",
        .url =
            ce_format(service->arena, "%s://%s/twirp/github.actions.results.api.v1.CacheService/%s",
                      service->url.scheme, service->url.host, method)};
    json_object_set_new(question, "version", json_string(CE_SERVICE_FILE_VERSION));
    return ask(service, &request, question, answer, err) &&
           (json_is_object(*answer) ||
            ce_fail(err, CE_FAILED, "GitHub's answer to %s is not JSON", method));
}

static bool says_ok(const json_t *answer)
{
    return json_is_true(json_object_get(answer, "ok"));
}

static bool fail_refused(enum ce_error_kind kind, const char *reason, struct ce_error *err)
{
    if (*reason)
        return ce_fail(err, kind, "GitHub refuses the entry: %s", reason);
    ce_error_set(err, kind, "GitHub refuses the entry, and gives no reason");
    return ce_hint(err, "check that this job may write to the cache, and that the repository's "
                        "cache is within its quota and budget");
}

static bool v2_find(const struct ce_service *service, const char *key, struct ce_service_file *file,
                    struct ce_error *err)
{
    json_t *answer;
    /* Lookups without a restore key are reported to miss files that exist. */
    bool ok = call(service, "GetCacheEntryDownloadURL",
                   json_pack("{ss s[s]}", "key", key, "restore_keys", key), &answer, err);
    *file = (struct ce_service_file){0};
    if (ok && says_ok(answer)) {
        file->key = ce_service_text(service, answer, "matched_key", "matchedKey");
        file->url = ce_service_text(service, answer, "signed_download_url", "signedDownloadUrl");
        ok = check_match(key, file, err);
    }
    json_decref(answer);
    /* A miss is an answer, so a 404 means that the service's URL is wrong. */
    if (!ok && err->kind == CE_NOT_FOUND)
        err->kind = CE_FAILED;
    return ok;
}

/* Succeeds whenever the service answers. A refusal leaves the file's URL NULL and sets `reason`. */
static bool create(const struct ce_service *service, const char *key, struct ce_service_file *file,
                   const char **reason, struct ce_error *err)
{
    json_t *answer;
    bool ok = call(service, "CreateCacheEntry", json_pack("{ss}", "key", key), &answer, err);
    const char *url = ce_service_text(service, answer, "signed_upload_url", "signedUploadUrl");
    file->key = key;
    file->url = says_ok(answer) && ce_address_is_remote(url) ? url : NULL;
    *reason = reason_in(service, answer);
    json_decref(answer);
    return ok;
}

/* A refusal without a reason can mean that the key is taken, which is worth waiting for, or that
 * nothing may be written. A key that nobody else can have tells the two apart. */
static bool v2_reserve(const struct ce_service *service, const char *key,
                       struct ce_service_file *file, struct ce_error *err)
{
    const char *reason;
    if (!create(service, key, file, &reason, err))
        return false;
    if (file->url)
        return true;
    if (*reason)
        return fail_refused(strstr(reason, "exist") ? CE_EXISTS : CE_DENIED, reason, err);
    struct ce_service_file probe;
    const char *unused_key = ce_format(service->arena, "probe-%s", ce_random_name().text);
    return create(service, unused_key, &probe, &reason, err) &&
           fail_refused(probe.url ? CE_EXISTS : CE_DENIED, reason, err);
}

/* Azure's own clients write a UUID and then the number, and some other servers rely on that. */
static const char *block_id(struct ce_arena *arena, unsigned number)
{
    return ce_base64(arena, ce_format(arena, "00000000-0000-4000-8000-000000000000%012u", number));
}

/* The URL's signature is the only credential that the blob storage may get. */
static bool put(const struct ce_service *service, const struct ce_service_file *file,
                const char *query, struct ce_http_request *request, struct ce_error *err)
{
    request->method = "PUT";
    request->url =
        ce_format(service->arena, "%s%c%s", file->url, strchr(file->url, '?') ? '&' : '?', query);
    CE_PUSH(service->arena, &request->headers, "x-ms-version: 2020-04-08");
    return ce_http_send(service->http, request, err);
}

static bool v2_upload(const struct ce_service *service, const struct ce_service_file *file,
                      const struct ce_service_block *block, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    struct ce_http_request request = {.upload = block->bytes, .upload_size = block->size};
    const char *id = ce_percent_encode(arena, block_id(arena, block->number), "");
    return put(service, file, ce_format(arena, "comp=block&blockid=%s", id), &request, err);
}

/* For a moment after the upload, the service may not know the file. */
static bool finalize(const struct ce_service *service, const char *key, uint64_t size,
                     struct ce_error *err)
{
    for (int attempt = 1;; attempt++) {
        json_t *answer, *question = json_pack("{ss ss}", "key", key, "size_bytes",
                                              ce_format(service->arena, "%" PRIu64, size));
        bool ok = call(service, "FinalizeCacheEntryUpload", question, &answer, err) &&
                  (says_ok(answer) || fail_refused(CE_FAILED, reason_in(service, answer), err));
        json_decref(answer);
        /* The token or the quota is at fault here, and not an expired reservation. */
        if (!ok && err->kind == CE_DENIED)
            err->kind = CE_FAILED;
        if (ok || err->kind != CE_NOT_FOUND || attempt == FINALIZE_ATTEMPTS)
            return ok;
        ce_os_sleep(attempt * CE_SECOND / 2);
    }
}

static bool v2_commit(const struct ce_service *service, const struct ce_service_file *file,
                      unsigned blocks, uint64_t size, struct ce_error *err)
{
    struct ce_buf list = {0};
    ce_buf_add(&list, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (unsigned i = 0; i < blocks; i++)
        ce_buf_format(&list, "<Latest>%s</Latest>", block_id(service->arena, i));
    ce_buf_add(&list, "</BlockList>");
    struct ce_http_request request = {.upload = list.data, .upload_size = list.size};
    bool ok = put(service, file, "comp=blocklist", &request, err) &&
              finalize(service, file->key, size, err);
    ce_buf_free(&list);
    return ok;
}

static const struct ce_service_protocol version_2 = {
    .find = v2_find, .reserve = v2_reserve, .upload = v2_upload, .commit = v2_commit};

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
    service->protocol = v2 ? &version_2 : &version_1;
    service->http = ce_http_new(context);
    ce_http_limit_throttling(service->http, throttle_seconds);
    return true;
}

void ce_service_close(struct ce_service *service)
{
    ce_http_free(service->http);
}
