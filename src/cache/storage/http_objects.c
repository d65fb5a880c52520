#include "http_objects.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <assert.h>

bool ce_http_storage_send(struct ce_http_storage *server, struct ce_http_request *request,
                          struct ce_error *err)
{
    assert(request->reply);
    request->authorize = server->authorize;
    request->credentials = server->credentials;
    request->ca_file = server->ca_file;
    if (!request->should_retry)
        request->should_retry = server->should_retry;
    bool ok = ce_http_send(server->http, request, err);
    if (ce_equal(request->reply->server, "uploadserver"))
        server->is_google = true;
    if (ok)
        return true;
    if (request->reply->status == 401)
        server->storage.refuses_login = true;
    if (request->reply->status >= 300 && err->kind != CE_INTERRUPTED)
        server->explain(server, request->reply, err);
    return false;
}

static bool http_read(struct ce_storage *storage, const char *name, uint64_t offset, uint64_t size,
                      struct ce_buf *bytes, struct ce_error *err)
{
    struct ce_http_storage *server = (struct ce_http_storage *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.url = ce_address_join(server->arena, server->url, name),
                                      .offset = offset,
                                      .length = size == CE_WHOLE ? 0 : size,
                                      .into = bytes,
                                      .limit = size,
                                      .reply = &reply};
    size_t start = bytes->size;
    /* A pack never changes, but a proxy must not serve an old copy of anything else. */
    if (!ce_path_inside(name, CE_PACKS))
        CE_PUSH(server->arena, &request.headers, "Cache-Control: no-cache");
    if (!ce_http_storage_send(server, &request, err))
        return false;
    /* No object starts with "<". A login page would pass for a damaged entry, and so for a miss. */
    const char *text = ce_buf_text(bytes) + start;
    if (offset || text[strspn(text, " \t\r\n")] != '<')
        return true;
    ce_error_set(err, CE_FAILED, "%s is a web page", ce_address_show(server->arena, request.url));
    return ce_hint(err, "check the address, and whether the server wants a login");
}

bool ce_http_storage_write(struct ce_storage *storage, const struct ce_upload *upload,
                           struct ce_error *err)
{
    struct ce_http_storage *server = (struct ce_http_storage *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "PUT",
                                      .url =
                                          ce_address_join(server->arena, server->url, upload->name),
                                      .upload = upload->bytes,
                                      .upload_size = upload->size,
                                      .reply = &reply,
                                      .retry_conflicts = upload->only_new};
    CE_PUSH(server->arena, &request.headers, "Content-Type: application/octet-stream");
    /* Google has a condition of its own for writes. A save has read something by now, so the server
     * is known. */
    if (upload->only_new)
        CE_PUSH(server->arena, &request.headers,
                server->is_google ? "x-goog-if-generation-match: 0" : "If-None-Match: *");
    bool ok = ce_http_storage_send(server, &request, err);
    /* On a server without conditional writes the last writer wins, and its entry is whole too. */
    if (!ok && upload->only_new && reply.status == 501) {
        request.headers.count--;
        ok = ce_http_storage_send(server, &request, err);
    }
    return ok;
}

static bool http_remove(struct ce_storage *storage, const char *name, struct ce_error *err)
{
    struct ce_http_storage *server = (struct ce_http_storage *)storage;
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "DELETE",
                                      .url = ce_address_join(server->arena, server->url, name),
                                      .reply = &reply};
    return ce_http_storage_send(server, &request, err) || err->kind == CE_NOT_FOUND;
}

static void http_close(struct ce_storage *storage)
{
    ce_http_free(((struct ce_http_storage *)storage)->http);
}

void ce_http_storage_init(const struct ce_context *context, struct ce_http_storage *server)
{
    server->storage = (struct ce_storage){.read = http_read,
                                          .write = ce_http_storage_write,
                                          .remove = http_remove,
                                          .close = http_close};
    server->arena = context->arena;
    server->http = ce_http_new(context);
}
