#include "http_objects.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

bool ce_bucket_send(const struct ce_bucket *bucket, struct ce_http_request *request,
                    struct ce_error *err)
{
    request->authorize = bucket->authorize;
    request->credentials = bucket->credentials;
    if (ce_http_send(bucket->http, request, err))
        return true;
    if (request->reply->status >= 300 && err->kind != CE_INTERRUPTED)
        bucket->explain(bucket, request->reply, err);
    return false;
}

static bool bucket_read(struct ce_storage *storage, const char *name, uint64_t offset,
                        uint64_t size, struct ce_buf *bytes, struct ce_error *err)
{
    const struct ce_bucket *bucket = (const struct ce_bucket *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.url = ce_address_join(bucket->arena, bucket->url, name),
                                      .offset = offset,
                                      .length = size == CE_WHOLE ? 0 : size,
                                      .into = bytes,
                                      .limit = size,
                                      .reply = &reply};
    size_t start = bytes->size;
    if (!ce_path_inside(name, CE_PACKS))
        CE_PUSH(bucket->arena, &request.headers, "Cache-Control: no-cache");
    if (!ce_bucket_send(bucket, &request, err))
        return false;
    /* It would pass for a damaged entry, and so for a miss. */
    const char *text = ce_buf_text(bytes) + start;
    if (offset || text[strspn(text, " \t\r\n")] != '<')
        return true;
    ce_error_set(err, CE_FAILED, "%s is a web page", ce_address_show(bucket->arena, request.url));
    return ce_hint(err, "check the address, and whether the server wants a login");
}

bool ce_bucket_write(struct ce_storage *storage, const struct ce_upload *upload,
                     struct ce_error *err)
{
    const struct ce_bucket *bucket = (const struct ce_bucket *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "PUT",
                                      .url =
                                          ce_address_join(bucket->arena, bucket->url, upload->name),
                                      .upload = upload->bytes,
                                      .upload_file = upload->file,
                                      .upload_size = upload->size,
                                      .reply = &reply,
                                      .repeat_conflicts = upload->only_new};
    CE_PUSH(bucket->arena, &request.headers, "Content-Type: application/octet-stream");
    if (upload->only_new)
        CE_PUSH(bucket->arena, &request.headers, "If-None-Match: *");
    bool ok = ce_bucket_send(bucket, &request, err);
    /* Where the condition is unknown, the last writer wins, and its entry is as whole as any. */
    if (!ok && upload->only_new && reply.status == 501) {
        request.headers.count--;
        ok = ce_bucket_send(bucket, &request, err);
    }
    return ok;
}

static bool bucket_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    const struct ce_bucket *bucket = (const struct ce_bucket *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "DELETE",
                                      .url = ce_address_join(bucket->arena, bucket->url, name),
                                      .reply = &reply};
    return ce_bucket_send(bucket, &request, err) || err->kind == CE_NOT_FOUND;
}

static void bucket_close(struct ce_storage *storage)
{
    ce_http_free(((struct ce_bucket *)storage)->http);
}

void ce_bucket_init(const struct ce_context *context, struct ce_bucket *bucket)
{
    bucket->storage = (struct ce_storage){.read = bucket_read,
                                          .write = ce_bucket_write,
                                          .remove = bucket_remove,
                                          .close = bucket_close};
    bucket->arena = context->arena;
    bucket->http = ce_http_new(context);
}
