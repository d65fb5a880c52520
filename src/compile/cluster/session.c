#include "session.h"

#include "compile/graph/turn.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

/* No known server announces a lower limit than 64 KiB, so none has to be asked for its own. */
#define BATCH_LIMIT (48 * CE_KIB)
#define CHUNK_SIZE (512 * CE_KIB)
#define BLOB_LIMIT CE_GIB
/* A transfer gets one stall timeout for each such part, which by default is 140 kB/s. */
#define BYTES_PER_STALL (2 * CE_MIB)

void ce_session_close(struct ce_session *session)
{
    ce_grpc_close(&session->channel);
    ce_arena_free(&session->arena);
}

/* The call's limits of time follow from the bytes that it moves. */
static bool run_call(struct ce_session *session, struct ce_grpc_call *call, uint64_t size,
                     struct ce_error *err)
{
    call->silence = session->cluster->stall;
    call->timeout = session->cluster->stall * (int64_t)(2 + size / BYTES_PER_STALL);
    bool ok = ce_grpc_run(&session->channel, call, err);
    session->is_hopeless |= !ok && call->failure == CE_GRPC_UNREACHABLE;
    return ok;
}

/* What the callbacks of any call here share. */
struct transfer {
    struct ce_session *session;
    const ProtobufCMessageDescriptor *type; /* A request for one message has these two. */
    void *response;
    struct ce_buf bytes; /* A download has these two. */
    uint64_t size;
};

static bool go_on(void *user, struct ce_error *err)
{
    return ce_action_is_wanted(((struct transfer *)user)->session->action, err);
}

static bool keep_response(void *user, const void *message, size_t size, struct ce_error *err)
{
    struct transfer *transfer = user;
    if (transfer->response)
        return ce_fail(err, CE_INTEGRITY, "it answered a request twice");
    transfer->response =
        ce_protobuf_unpack(&transfer->session->arena, transfer->type, message, size, err);
    return transfer->response;
}

/* Some versions of libcurl lose the status that follows a response. */
void *ce_session_ask(struct ce_session *session, const char *method,
                     const ProtobufCMessage *request, const ProtobufCMessageDescriptor *type,
                     struct ce_error *err)
{
    struct transfer transfer = {.session = session, .type = type};
    struct ce_grpc_call call = {
        .method = method, .receive = keep_response, .go_on = go_on, .user = &transfer};
    ce_protobuf_frame(request, &call.body);
    bool ok = run_call(session, &call, 0, err);
    if (ok && !transfer.response)
        ce_error_set(err, CE_INTEGRITY, "it answered a request with nothing");
    return ok || call.failure == CE_GRPC_BROKEN ? transfer.response : NULL;
}

struct ce_blob *ce_blob_of_file(struct ce_session *session, const char *path, uint64_t size,
                                const struct ce_digest *digest)
{
    struct ce_blob *blob = CE_NEW(&session->arena, struct ce_blob, 1);
    re__digest__init(&blob->digest);
    blob->digest.hash = ce_copy(&session->arena, ce_digest_hex(digest).text);
    blob->digest.size_bytes = (int64_t)size;
    blob->path = path;
    return blob;
}

struct ce_blob *ce_blob_of_message(struct ce_session *session, const ProtobufCMessage *message)
{
    struct ce_buf bytes = {0};
    ce_protobuf_pack(message, &bytes);
    const struct ce_digest digest = ce_sha256_of(ce_buf_text(&bytes), bytes.size);
    struct ce_blob *blob = ce_blob_of_file(session, NULL, bytes.size, &digest);
    blob->data = ce_buf_finish(&bytes, &session->arena);
    return blob;
}

/* The server checks the digest, and so notices a file that has changed meanwhile. */
static bool read_blob(const struct ce_blob *blob, uint64_t offset, uint64_t size,
                      struct ce_buf *bytes, struct ce_error *err)
{
    if (blob->path)
        return ce_read_range(blob->path, offset, size, bytes, err);
    ce_buf_add_bytes(bytes, blob->data + offset, size);
    return true;
}

static char *resource_name(struct ce_session *session, const char *folder, const Re__Digest *digest)
{
    const char *instance = session->cluster->instance;
    return ce_format(&session->arena, "%s%s%sblobs/%s/%" PRId64, instance, *instance ? "/" : "",
                     folder, digest->hash, digest->size_bytes);
}

static bool find_missing(struct ce_session *session, const struct ce_blobs *blobs,
                         struct ce_blobs *missing, struct ce_error *err)
{
    Re__Digests request = RE__DIGESTS__INIT;
    request.instance_name = (char *)session->cluster->instance;
    request.digests = CE_NEW(&session->arena, Re__Digest *, blobs->count);
    CE_EACH (blob, blobs)
        request.digests[request.n_digests++] = &(*blob)->digest;
    const Re__Digests *response =
        ce_session_ask(session, CE_REAPI "ContentAddressableStorage/FindMissingBlobs",
                       &request.base, &re__digests__descriptor, err);
    *missing = (struct ce_blobs){0};
    CE_EACH (blob, blobs) {
        bool is_missing = false;
        for (size_t i = 0; response && i < response->n_digests; i++)
            is_missing |= ce_equal(response->digests[i]->hash, (*blob)->digest.hash);
        if (is_missing)
            CE_PUSH(&session->arena, missing, *blob);
    }
    return response;
}

static bool is_stored(struct ce_session *session, struct ce_blob *blob)
{
    struct ce_blobs missing;
    struct ce_error ignored;
    return find_missing(session, &(struct ce_blobs){.items = &blob, .count = 1}, &missing,
                        &ignored) &&
           !missing.count;
}

static bool frame_chunks(struct ce_session *session, const struct ce_blob *blob,
                         struct ce_buf *body, struct ce_error *err)
{
    const char *random = ce_copy(&session->arena, ce_random_name().text);
    const char *folder = ce_format(&session->arena, "uploads/%.8s-%.4s-4%.3s-8%.3s-%.12s/", random,
                                   random + 8, random + 12, random + 15, random + 18);
    Re__WriteRequest request = RE__WRITE_REQUEST__INIT;
    request.resource_name = resource_name(session, folder, &blob->digest);
    struct ce_buf chunk = {0};
    bool ok = true;
    for (uint64_t offset = 0; ok && !request.finish_write; offset += CHUNK_SIZE) {
        uint64_t left = (uint64_t)blob->digest.size_bytes - offset;
        ce_buf_truncate(&chunk, 0);
        ok = read_blob(blob, offset, CE_MIN(left, CHUNK_SIZE), &chunk, err);
        request.write_offset = (int64_t)offset;
        request.finish_write = left <= CHUNK_SIZE;
        request.data = (ProtobufCBinaryData){chunk.size, (uint8_t *)chunk.data};
        ce_protobuf_frame(&request.base, body);
    }
    ce_buf_free(&chunk);
    if (!ok)
        ce_buf_free(body);
    return ok;
}

/* A server that has the blob by now ends the upload early, and libcurl may then lose its answer. */
static bool stream_blob(struct ce_session *session, struct ce_blob *blob, struct ce_error *err)
{
    struct transfer transfer = {.session = session};
    struct ce_grpc_call call = {
        .method = "google.bytestream.ByteStream/Write", .go_on = go_on, .user = &transfer};
    if (!frame_chunks(session, blob, &call.body, err))
        return false;
    if (run_call(session, &call, (uint64_t)blob->digest.size_bytes, err) ||
        (call.failure >= CE_GRPC_REFUSED && is_stored(session, blob)))
        return true;
    return call.failure == CE_GRPC_BROKEN &&
           ce_wrap(err, "it broke off an upload, and may be full");
}

/* Where the sender of a common blob has failed, all who waited for it send it themselves. */
static bool stream_in_turn(struct ce_session *session, struct ce_blob *blob, struct ce_error *err)
{
    const char *work =
        ce_format(&session->arena, "%s %s", session->cluster->address, blob->digest.hash);
    const struct ce_digest digest = ce_sha256_of(work, strlen(work));
    struct ce_turn turn;
    ce_turn_take(session->context, session->action, &digest, &turn);
    bool ok = is_stored(session, blob) || stream_blob(session, blob, err);
    ce_turn_end(&turn);
    return ok;
}

static bool send_batch(struct ce_session *session, const struct ce_blobs *batch,
                       struct ce_error *err)
{
    struct ce_arena *arena = &session->arena;
    Re__BatchUpdateBlobsRequest request = RE__BATCH_UPDATE_BLOBS_REQUEST__INIT;
    request.instance_name = (char *)session->cluster->instance;
    request.requests = CE_NEW(arena, Re__Blob *, batch->count);
    CE_EACH (blob, batch) {
        struct ce_buf bytes = {0};
        bool ok = read_blob(*blob, 0, (uint64_t)(*blob)->digest.size_bytes, &bytes, err);
        Re__Blob *item = request.requests[request.n_requests++] = CE_NEW(arena, Re__Blob, 1);
        re__blob__init(item);
        item->digest = &(*blob)->digest;
        item->data.len = bytes.size;
        item->data.data = (uint8_t *)ce_buf_finish(&bytes, arena);
        if (!ok)
            return false;
    }
    const Re__BatchUpdateBlobsResponse *response =
        ce_session_ask(session, CE_REAPI "ContentAddressableStorage/BatchUpdateBlobs",
                       &request.base, &re__batch_update_blobs_response__descriptor, err);
    for (size_t i = 0; response && i < response->n_responses; i++) {
        const Re__Status *status = response->responses[i]->status;
        if (status && status->code)
            return ce_grpc_fail(&session->cluster->server, status->code, status->message, err);
    }
    return response;
}

bool ce_session_upload(struct ce_session *session, const struct ce_blobs *blobs,
                       struct ce_error *err)
{
    struct ce_blobs missing, batch = {0};
    uint64_t batch_size = 0;
    if (!find_missing(session, blobs, &missing, err))
        return false;
    CE_EACH (blob, &missing) {
        uint64_t size = (uint64_t)(*blob)->digest.size_bytes;
        if (batch_size + size <= BATCH_LIMIT) {
            batch_size += size;
            CE_PUSH(&session->arena, &batch, *blob);
        } else if (!((*blob)->is_common ? stream_in_turn : stream_blob)(session, *blob, err)) {
            return false;
        }
    }
    return !batch.count || send_batch(session, &batch, err);
}

static bool keep_chunk(void *user, const void *message, size_t size, struct ce_error *err)
{
    struct transfer *transfer = user;
    struct ce_arena arena = {0};
    const Re__ReadResponse *chunk =
        ce_protobuf_unpack(&arena, &re__read_response__descriptor, message, size, err);
    bool ok = chunk && (chunk->data.len <= transfer->size - transfer->bytes.size ||
                        ce_fail(err, CE_INTEGRITY, "it sent a file that is longer than it said"));
    if (ok && chunk->data.len)
        ce_buf_add_bytes(&transfer->bytes, chunk->data.data, chunk->data.len);
    ce_arena_free(&arena);
    return ok;
}

bool ce_session_download(struct ce_session *session, const Re__Digest *digest,
                         struct ce_bytes *bytes, struct ce_error *err)
{
    struct ce_digest expected;
    if (!digest || !ce_digest_parse(digest->hash, &expected) ||
        (uint64_t)digest->size_bytes > BLOB_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it named a file without a SHA-256, or of over 1 GiB");
    *bytes = (struct ce_bytes){"", 0};
    if (!digest->size_bytes)
        return true;
    Re__Name request = RE__NAME__INIT;
    request.name = resource_name(session, "", digest);
    struct transfer transfer = {.session = session, .size = (uint64_t)digest->size_bytes};
    struct ce_grpc_call call = {.method = "google.bytestream.ByteStream/Read",
                                .receive = keep_chunk,
                                .go_on = go_on,
                                .user = &transfer};
    ce_protobuf_frame(&request.base, &call.body);
    bool has_ended = run_call(session, &call, transfer.size, err);
    bytes->size = transfer.bytes.size;
    bytes->data = ce_buf_finish(&transfer.bytes, &session->arena);
    const struct ce_digest actual = ce_sha256_of(bytes->data, bytes->size);
    if (bytes->size == transfer.size && ce_digest_equal(&actual, &expected))
        return true;
    return has_ended && ce_fail(err, CE_INTEGRITY, "it sent a file that does not match its digest");
}
