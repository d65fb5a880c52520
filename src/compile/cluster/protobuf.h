/* The messages of reapi.proto. protobuf-c is loaded at first use, so that only a compile that goes
 * to a cluster needs it. */
#ifndef CUDAENV_COMPILE_CLUSTER_PROTOBUF_H
#define CUDAENV_COMPILE_CLUSTER_PROTOBUF_H

#include "cudaenv/core/memory.h"

#include <reapi.pb-c.h>

/* The others may be called once this has succeeded. */
bool ce_protobuf_load(struct ce_error *err);
void ce_protobuf_pack(const ProtobufCMessage *message, struct ce_buf *bytes);
/* Appends the message to the body of a gRPC call. */
void ce_protobuf_frame(const ProtobufCMessage *message, struct ce_buf *body);
/* Returns a message that the arena owns, or NULL for bytes that are not one of this type. */
void *ce_protobuf_unpack(struct ce_arena *arena, const ProtobufCMessageDescriptor *type,
                         const void *bytes, size_t size, struct ce_error *err);

#endif
