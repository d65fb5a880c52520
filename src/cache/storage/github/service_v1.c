/* Version 1 of the cache service: REST calls below _apis/artifactcache, which take the uploads too.
 */
#include "service.h"

#include "cudaenv/core/text.h"

#include <inttypes.h>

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

static bool find(const struct ce_service *service, const char *key, struct ce_service_file *file,
                 struct ce_error *err)
{
    /* As in version 2, the key is repeated as a restore key, which every server takes as a prefix.
     */
    const char *keys =
        ce_percent_encode(service->arena, ce_format(service->arena, "%s,%s", key, key), "");
    const char *query = ce_format(service->arena, "keys=%s&version=" CE_SERVICE_FILE_VERSION, keys);
    struct ce_http_request request = request_for(service, NULL, url_of(service, "cache", query));
    json_t *answer;
    bool ok = ce_service_call(service, &request, NULL, &answer, err);
    *file = (struct ce_service_file){0};
    /* A miss is a 204, which has no body. */
    if (ok && answer) {
        file->key = ce_service_text(service, answer, "cacheKey", "");
        file->url = ce_service_text(service, answer, "archiveLocation", "");
        ok = ce_service_check_match(key, file, err);
    }
    json_decref(answer);
    /* So a 404 means that the service's URL is wrong. */
    if (!ok && err->kind == CE_NOT_FOUND)
        err->kind = CE_FAILED;
    return ok;
}

/* The optional "cacheSize" is left out, since the size is not known before the upload. */
static bool reserve(const struct ce_service *service, const char *key, struct ce_service_file *file,
                    struct ce_error *err)
{
    struct ce_http_request request = request_for(service, "POST", url_of(service, "caches", ""));
    json_t *answer,
        *question = json_pack("{ss ss}", "key", key, "version", CE_SERVICE_FILE_VERSION);
    bool ok = ce_service_call(service, &request, question, &answer, err);
    int64_t id = json_integer_value(json_object_get(answer, "cacheId"));
    json_decref(answer);
    file->key = key;
    file->url = url_of(service, ce_format(service->arena, "caches/%" PRId64, id), "");
    return ok && (id > 0 || ce_fail(err, CE_EXISTS, "the cache service has not reserved the key"));
}

static bool upload(const struct ce_service *service, const struct ce_service_file *file,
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
    bool ok = ce_service_call(service, &request, NULL, &answer, err);
    json_decref(answer);
    return ok;
}

static bool commit(const struct ce_service *service, const struct ce_service_file *file,
                   unsigned blocks, uint64_t size, struct ce_error *err)
{
    (void)blocks;
    struct ce_http_request request = request_for(service, "POST", file->url);
    json_t *answer, *question = json_pack("{sI}", "size", (json_int_t)size);
    bool ok = ce_service_call(service, &request, question, &answer, err);
    json_decref(answer);
    return ok;
}

const struct ce_service_protocol ce_service_v1 = {
    .find = find, .reserve = reserve, .upload = upload, .commit = commit};
