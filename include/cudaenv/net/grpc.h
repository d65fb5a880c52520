/* Calls of gRPC over libcurl. Messages are plain bytes here. */
#ifndef CUDAENV_NET_GRPC_H
#define CUDAENV_NET_GRPC_H

#include "cudaenv/core/memory.h"

#define CE_GRPC_MESSAGE_LIMIT (16 * CE_MIB)

/* A server, and how to log in to it. Each member after `url` is optional. */
struct ce_grpc_server {
    const char *url;           /* It is http://HOST:PORT or https://HOST:PORT. */
    struct ce_strings headers; /* Each reads "name: value". No message ever shows a value. */
    const char *ca_file;
    const char *certificate_file;
    const char *key_file;
};

/* One connection, which is made when a call needs it. It starts zeroed but for the server, and only
 * one thread at a time may use it. */
struct ce_grpc_channel {
    const struct ce_grpc_server *server;
    void *handle;
};

/* How a call has failed. */
enum ce_grpc_failure {
    CE_GRPC_STOPPED,     /* A callback has failed. */
    CE_GRPC_UNREACHABLE, /* There was no connection, no login, or nothing in time. */
    CE_GRPC_REFUSED,     /* The server has answered with an error. */
    CE_GRPC_BROKEN,      /* The call has ended without a status, and may have had its effect. */
};

struct ce_grpc_call {
    const char *method; /* It reads "package.Service/Method". */
    /* It holds all the messages to send, and the call frees it. Where the size is not known from
     * the start, a server may answer before the request's end, and libcurl then loses the answer.
     */
    struct ce_buf body;
    /* Unless it is NULL, it gets each message that arrives. */
    bool (*receive)(void *user, const void *message, size_t size, struct ce_error *err);
    /* Unless it is NULL, it is called each second at least. Nothing else looks for Ctrl-C. */
    bool (*go_on)(void *user, struct ce_error *err);
    void *user;
    int64_t silence; /* The call fails when no byte has moved for this long, unless it is 0. */
    int64_t timeout; /* It fails after this long in any case, unless that is 0. */

    enum ce_grpc_failure failure;
};

void ce_grpc_add_message(struct ce_buf *body, const void *message, size_t size);
bool ce_grpc_run(struct ce_grpc_channel *channel, struct ce_grpc_call *call, struct ce_error *err);
void ce_grpc_close(struct ce_grpc_channel *channel);

/* Returns the start of a text from the server, for a message. The server may repeat what it was
 * sent, so this takes the values of the headers out, and what a terminal would obey. */
const char *ce_grpc_harmless(struct ce_arena *arena, const struct ce_grpc_server *server,
                             const char *text);
/* Fails with a status that the server has sent, and what is harmless of its text. */
bool ce_grpc_fail(const struct ce_grpc_server *server, int64_t status, const char *text,
                  struct ce_error *err);

#endif
