#include "service.h"

#include "cudaenv/base/json.h"
#include "cudaenv/base/sha256.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

/* The service keeps entries of different versions apart, and so ours from actions/cache's. This
 * is the SHA-256 of "cudaenv bundle 1". */
#define VERSION "32a76ae54dc645765cb25027a90da7db08b03551d34e60a5b9619046be59fa05"
#define FINALIZE_TRIES 4

bool ce_service_open(const struct ce_context *context, struct ce_service *service,
                     struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *url, *token;
    if (!ce_http_setting(arena, "ACTIONS_RESULTS_URL", &url, err) ||
        !ce_http_setting(arena, "ACTIONS_RUNTIME_TOKEN", &token, err))
        return false;
    if (!url || !token || !ce_address_is_remote(url)) {
        ce_error_set(err, CE_FAILED,
                     "the github remote needs ACTIONS_RESULTS_URL and ACTIONS_RUNTIME_TOKEN");
        return ce_hint(err, "only an action gets them: use cudaenv's cache action, or its setup "
                            "action with 'export-cache-token: true'");
    }
    struct ce_url parts;
    if (!ce_url_parse(arena, url, &parts, err))
        return false;
    *service = (struct ce_service){
        arena, ce_http_new(context),
        ce_format(arena, "%s://%s/twirp/github.actions.results.api.v1.CacheService/", parts.scheme,
                  parts.host),
        ce_format(arena, "Authorization: Bearer %s", token)};
    return true;
}

/* The service writes either spelling. "" when there is neither. */
static const char *member(struct ce_arena *arena, const json_t *object, const char *name,
                          const char *camel)
{
    const char *text =
        json_string_value(json_object_get(object, json_object_get(object, name) ? name : camel));
    return ce_copy(arena, text ? text : "");
}

/* The service's own words, unless they quote the token. */
static const char *words_of(const struct ce_service *service, const json_t *answer)
{
    const char *words = member(service->arena, answer, "msg", "message");
    return strstr(words, strrchr(service->authorization, ' ') + 1) ? "" : words;
}

/* Takes over the question's reference. The caller releases the answer, after a failure too. */
static bool ask(const struct ce_service *service, const char *method, json_t *question,
                json_t **answer, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    struct ce_buf body = {0};
    struct ce_http_reply reply;
    json_object_set_new(question, "version", json_string(VERSION));
    const char *text = ce_json_finish(arena, question);
    struct ce_http_request request = {.method = "POST",
                                      .url = ce_format(arena, "%s%s", service->url, method),
                                      .headers =
                                          ce_words(arena, "Content-Type: application/json", ""),
                                      .authorize = ce_http_fixed_header,
                                      .credentials = service->authorization,
                                      .upload = text,
                                      .upload_size = strlen(text),
                                      .into = &body,
                                      .limit = CE_MIB,
                                      .reply = &reply};
    bool ok = ce_http_send(service->http, &request, err);
    *answer = json_loads(ok ? ce_buf_text(&body) : reply.error_body, 0, NULL);
    ce_buf_free(&body);
    if (ok)
        return json_is_object(*answer) ||
               ce_fail(err, CE_FAILED, "GitHub's answer to %s is not JSON", method);
    if (err->kind != CE_INTERRUPTED && *words_of(service, *answer))
        ce_error_set(err, err->kind, "%s (%.200s)", ce_copy(arena, err->message),
                     words_of(service, *answer));
    if (reply.status == 409)
        err->kind = CE_EXISTS;
    return false;
}

static bool says_ok(const json_t *answer)
{
    return json_is_true(json_object_get(answer, "ok"));
}

bool ce_service_find(const struct ce_service *service, const char *key,
                     struct ce_service_item *item, struct ce_error *err)
{
    json_t *answer;
    /* Lookups without a restore key are reported to miss entries that exist. */
    bool ok = ask(service, "GetCacheEntryDownloadURL",
                  json_pack("{ss s[s]}", "key", key, "restore_keys", key), &answer, err);
    *item = (struct ce_service_item){0};
    if (ok && says_ok(answer)) {
        item->key = member(service->arena, answer, "matched_key", "matchedKey");
        item->url = member(service->arena, answer, "signed_download_url", "signedDownloadUrl");
        ok = (ce_after(item->key, key) && ce_address_is_remote(item->url)) ||
             ce_fail(err, CE_FAILED, "GitHub's answer lacks the key or its address");
    }
    json_decref(answer);
    /* A miss is an answer, so a 404 is a wrong address. */
    if (!ok && err->kind == CE_NOT_FOUND)
        err->kind = CE_FAILED;
    return ok;
}

bool ce_service_create(const struct ce_service *service, const char *key,
                       struct ce_service_item *item, struct ce_error *err)
{
    json_t *answer;
    bool ok = ask(service, "CreateCacheEntry", json_pack("{ss}", "key", key), &answer, err);
    const char *words = words_of(service, answer);
    *item = (struct ce_service_item){
        .key = key, .url = member(service->arena, answer, "signed_upload_url", "signedUploadUrl")};
    if (ok && !(says_ok(answer) && ce_address_is_remote(item->url)))
        ok = ce_fail(err, *words && !strstr(words, "exist") ? CE_DENIED : CE_EXISTS,
                     "GitHub refuses the entry: %.200s", words);
    json_decref(answer);
    return ok;
}

/* Azure's own clients write a UUID and the number, and some other servers rely on that. */
static const char *block_id(struct ce_arena *arena, unsigned number)
{
    return ce_base64(arena, ce_format(arena, "00000000-0000-4000-8000-000000000000%012u", number));
}

static bool put(const struct ce_service *service, const struct ce_service_item *item,
                const char *query, struct ce_http_request *request, struct ce_error *err)
{
    request->method = "PUT";
    request->url =
        ce_format(service->arena, "%s%c%s", item->url, strchr(item->url, '?') ? '&' : '?', query);
    request->headers = ce_words(service->arena, "x-ms-version: 2020-04-08", "");
    return ce_http_send(service->http, request, err);
}

bool ce_service_put_block(const struct ce_service *service, const struct ce_service_item *item,
                          unsigned number, struct ce_http_request *request, struct ce_error *err)
{
    const char *id = ce_percent_encode(service->arena, block_id(service->arena, number), "");
    return put(service, item, ce_format(service->arena, "comp=block&blockid=%s", id), request, err);
}

/* For a moment after the upload, the service may not know the entry. */
static bool finalize(const struct ce_service *service, const char *key, uint64_t size,
                     struct ce_error *err)
{
    for (int tries = 1;; tries++) {
        json_t *answer, *question = json_pack("{ss ss}", "key", key, "size_bytes",
                                              ce_format(service->arena, "%" PRIu64, size));
        bool ok = ask(service, "FinalizeCacheEntryUpload", question, &answer, err) &&
                  (says_ok(answer) || ce_fail(err, CE_FAILED, "GitHub refuses the entry: %.200s",
                                              words_of(service, answer)));
        json_decref(answer);
        if (ok || err->kind != CE_NOT_FOUND || tries == FINALIZE_TRIES)
            return ok;
        ce_os_sleep(tries * CE_SECOND / 2);
    }
}

bool ce_service_finish(const struct ce_service *service, const struct ce_service_item *item,
                       unsigned blocks, uint64_t size, struct ce_error *err)
{
    struct ce_buf list = {0};
    ce_buf_add(&list, "<?xml version=\"1.0\" encoding=\"utf-8\"?><BlockList>");
    for (unsigned i = 0; i < blocks; i++)
        ce_buf_format(&list, "<Latest>%s</Latest>", block_id(service->arena, i));
    ce_buf_add(&list, "</BlockList>");
    bool ok = put(service, item, "comp=blocklist",
                  &(struct ce_http_request){.upload = list.data, .upload_size = list.size}, err) &&
              finalize(service, item->key, size, err);
    ce_buf_free(&list);
    return ok;
}

static bool ask_rest(const struct ce_service *service, const char *method, const char *ending,
                     struct ce_buf *body, struct ce_error *err)
{
    struct ce_arena *arena = service->arena;
    const char *api = ce_os_variable("GITHUB_API_URL"),
               *repository = ce_os_variable("GITHUB_REPOSITORY"), *token;
    if (!ce_http_setting(arena, "GITHUB_TOKEN", &token, err))
        return false;
    if (!api || !repository || !token) {
        ce_error_set(err, CE_FAILED,
                     "listing and removing on GitHub need GITHUB_TOKEN, GITHUB_API_URL and "
                     "GITHUB_REPOSITORY");
        return ce_hint(err, "give the step a GITHUB_TOKEN with the 'actions' permission");
    }
    struct ce_http_request request = {
        .method = method,
        .url = ce_format(arena, "%s/repos/%s/actions/caches%s", api,
                         ce_percent_encode(arena, repository, "/"), ending),
        .authorize = ce_http_fixed_header,
        .credentials = ce_format(arena, "Authorization: Bearer %s", token),
        .into = body,
        .limit = 16 * CE_MIB};
    return ce_http_send(service->http, &request, err);
}

static void add_items(struct ce_arena *arena, const json_t *listed, struct ce_service_items *items)
{
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *each = json_array_get(listed, i);
        struct ce_service_item item = {
            .key = member(arena, each, "key", ""),
            .size = (uint64_t)json_integer_value(json_object_get(each, "size_in_bytes")),
            .used = ce_http_parse_time(member(arena, each, "last_accessed_at", "")),
            .id = json_integer_value(json_object_get(each, "id"))};
        if (ce_equal(member(arena, each, "version", ""), VERSION))
            CE_PUSH(arena, items, item);
    }
}

bool ce_service_list(const struct ce_service *service, const char *prefix,
                     struct ce_service_items *items, struct ce_error *err)
{
    bool ok = true, more = true;
    *items = (struct ce_service_items){0};
    for (unsigned page = 1; ok && more; page++) {
        struct ce_buf body = {0};
        json_t *answer = NULL;
        const char *query =
            ce_format(service->arena, "?key=%s&sort=created_at&per_page=100&page=%u", prefix, page);
        ok = ask_rest(service, NULL, query, &body, err) &&
             ce_json_parse(ce_buf_text(&body), body.size, "GitHub's listing", &answer, err);
        add_items(service->arena, json_object_get(answer, "actions_caches"), items);
        more = json_array_size(json_object_get(answer, "actions_caches")) == 100;
        json_decref(answer);
        ce_buf_free(&body);
    }
    return ok;
}

bool ce_service_delete(const struct ce_service *service, const struct ce_service_item *item,
                       struct ce_error *err)
{
    return ask_rest(service, "DELETE", ce_format(service->arena, "/%" PRId64, item->id), NULL,
                    err) ||
           err->kind == CE_NOT_FOUND;
}
