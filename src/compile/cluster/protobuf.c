#include "protobuf.h"

#include "cudaenv/base/context.h"
#include "cudaenv/net/grpc.h"
#include "cudaenv/os/os.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(free_unpacked) \
    X(get_packed_size) \
    X(pack) \
    X(pack_to_buffer) \
    X(unpack)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__ (&protobuf_c_message_##name)(name);
    FUNCTIONS(MEMBER)
} library;

static bool load(struct ce_error *err)
{
#define SYMBOL(name) {"protobuf_c_message_" #name, &library.name},
    const struct ce_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    return ce_os_load(CE_LIBRARY_PROTOBUF, symbols, CE_COUNT(symbols), err);
}

bool ce_protobuf_load(struct ce_error *err)
{
    static struct ce_lazy_library lazy = {
        .name = "libprotobuf-c", .load = load, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return ce_lazy_library_require(&lazy, err);
}

/* The generated code is linked against these six names, which lead to the loaded library. */

const char protobuf_c_empty_string[] = "";

size_t protobuf_c_message_get_packed_size(const ProtobufCMessage *message)
{
    return library.get_packed_size(message);
}

size_t protobuf_c_message_pack(const ProtobufCMessage *message, uint8_t *out)
{
    return library.pack(message, out);
}

size_t protobuf_c_message_pack_to_buffer(const ProtobufCMessage *message, ProtobufCBuffer *buffer)
{
    return library.pack_to_buffer(message, buffer);
}

ProtobufCMessage *protobuf_c_message_unpack(const ProtobufCMessageDescriptor *descriptor,
                                            ProtobufCAllocator *allocator, size_t len,
                                            const uint8_t *data)
{
    return library.unpack(descriptor, allocator, len, data);
}

void protobuf_c_message_free_unpacked(ProtobufCMessage *message, ProtobufCAllocator *allocator)
{
    library.free_unpacked(message, allocator);
}

void ce_protobuf_pack(const ProtobufCMessage *message, struct ce_buf *bytes)
{
    library.pack(message, ce_buf_extend(bytes, library.get_packed_size(message)));
}

void ce_protobuf_frame(const ProtobufCMessage *message, struct ce_buf *body)
{
    struct ce_buf bytes = {0};
    ce_protobuf_pack(message, &bytes);
    ce_grpc_add_message(body, ce_buf_text(&bytes), bytes.size);
    ce_buf_free(&bytes);
}

static void *allocate(void *arena, size_t size)
{
    return ce_alloc(arena, size, 1);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

void *ce_protobuf_unpack(struct ce_arena *arena, const ProtobufCMessageDescriptor *type,
                         const void *bytes, size_t size, struct ce_error *err)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    void *message = library.unpack(type, &allocator, size, bytes);
    if (!message)
        ce_error_set(err, CE_INTEGRITY, "it sent a malformed %s", type->short_name);
    return message;
}
