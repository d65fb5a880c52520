/* Version 2 of the cache service: Twirp calls, which give signed URLs into Azure's blob storage. */
#include "service.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

#define FINALIZE_ATTEMPTS 4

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
    return ce_service_call(service, &request, question, answer, err) &&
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

static bool find(const struct ce_service *service, const char *key, struct ce_service_file *file,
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
        ok = ce_service_check_match(key, file, err);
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
    *reason = ce_service_reason(service, answer);
    json_decref(answer);
    return ok;
}

/* A refusal without a reason can mean that the key is taken, which is worth waiting for, or that
 * nothing may be written. A key that nobody else can have tells the two apart. */
static bool reserve(const struct ce_service *service, const char *key, struct ce_service_file *file,
                    struct ce_error *err)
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

static bool upload(const struct ce_service *service, const struct ce_service_file *file,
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
        bool ok =
            call(service, "FinalizeCacheEntryUpload", question, &answer, err) &&
            (says_ok(answer) || fail_refused(CE_FAILED, ce_service_reason(service, answer), err));
        json_decref(answer);
        /* The token or the quota is at fault here, and not an expired reservation. */
        if (!ok && err->kind == CE_DENIED)
            err->kind = CE_FAILED;
        if (ok || err->kind != CE_NOT_FOUND || attempt == FINALIZE_ATTEMPTS)
            return ok;
        ce_os_sleep(attempt * CE_SECOND / 2);
    }
}

static bool commit(const struct ce_service *service, const struct ce_service_file *file,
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

const struct ce_service_protocol ce_service_v2 = {
    .find = find, .reserve = reserve, .upload = upload, .commit = commit};
