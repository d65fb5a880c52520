/* One step's conversation with a cluster, and the cluster's store of blobs. */
#ifndef CUDAENV_COMPILE_CLUSTER_SESSION_H
#define CUDAENV_COMPILE_CLUSTER_SESSION_H

#include "compile/graph/action.h"
#include "cudaenv/base/context.h"
#include "protobuf.h"
#include "settings.h"

#define CE_REAPI "build.bazel.remote.execution.v2."

/* The caller sets the first three members and the channel's server, and zeroes the rest. */
struct ce_session {
    const struct ce_context *context;
    const struct ce_cluster *cluster;
    const struct ce_action *action; /* All calls end once it is no longer wanted. */
    struct ce_grpc_channel channel;
    struct ce_arena arena;
    bool is_hopeless; /* A call has failed in a way that a second attempt would too. */
};

void ce_session_close(struct ce_session *session);
/* Sends one message, and returns the one that comes back, or NULL. */
void *ce_session_ask(struct ce_session *session, const char *method,
                     const ProtobufCMessage *request, const ProtobufCMessageDescriptor *type,
                     struct ce_error *err);

struct ce_blob {
    Re__Digest digest;
    const char *path; /* The bytes are in this file, or with NULL in `data`. */
    const char *data;
    bool is_common; /* Many steps need it at once, so they take turns to send it. */
};

struct ce_blobs {
    CE_VECTOR(struct ce_blob *);
};

/* These two return a blob that the session owns. */
struct ce_blob *ce_blob_of_file(struct ce_session *session, const char *path, uint64_t size,
                                const struct ce_digest *digest);
struct ce_blob *ce_blob_of_message(struct ce_session *session, const ProtobufCMessage *message);

/* Sends those of the blobs that the cluster lacks. */
bool ce_session_upload(struct ce_session *session, const struct ce_blobs *blobs,
                       struct ce_error *err);
/* Gives the bytes that have this digest, with a NUL after them, or fails. */
bool ce_session_download(struct ce_session *session, const Re__Digest *digest,
                         struct ce_bytes *bytes, struct ce_error *err);

#endif
