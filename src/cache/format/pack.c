#include "pack.h"

#include "chunker.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"

#include <assert.h>

#define MAGIC "cudaenvP"
#define FORMAT 1
#define SALT_SIZE 32
#define TABLE_LIMIT (64 * CE_MIB)

void ce_pack_add_frame(struct ce_arena *arena, struct ce_pack *pack, struct ce_frame *frame,
                       const void *packed, struct ce_buf *bytes)
{
    assert(bytes->size == pack->size);
    if (!bytes->size)
        ce_buf_add(bytes, MAGIC);
    frame->pack = pack;
    frame->offset = bytes->size;
    ce_buf_add_bytes(bytes, packed, frame->size);
    CE_PUSH(arena, &pack->frames, *frame);
    pack->size = bytes->size;
}

/* The salt gives every pack a name of its own. So a gc that deletes a pack never hits one with the
 * same content that a save has stored meanwhile. */
void ce_pack_finish(struct ce_pack *pack, struct ce_buf *bytes)
{
    assert(pack->frames.count && bytes->size == pack->size);
    ce_put_number(bytes, FORMAT);
    ce_buf_add_bytes(bytes, ce_random_name().text, SALT_SIZE);
    CE_EACH (frame, &pack->frames) {
        ce_put_number(bytes, frame->size);
        ce_put_digest(bytes, &frame->digest);
        ce_put_number(bytes, frame->chunk_count);
        for (size_t i = 0; i < frame->chunk_count; i++) {
            ce_put_number(bytes, frame->chunks[i].size);
            ce_put_digest(bytes, &frame->chunks[i].digest);
        }
    }
    size_t table_size = bytes->size - pack->size;
    pack->name = ce_sha256_of(bytes->data + pack->size, table_size);
    for (size_t i = 0; i < CE_PACK_TRAILER_SIZE; i++)
        ce_buf_add_char(bytes, (char)(table_size >> 8 * i));
    pack->size = bytes->size;
}

static bool parse_frame(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_frame *frame)
{
    frame->size = (uint32_t)ce_take_number(cursor, CE_FRAME_LIMIT);
    frame->digest = ce_take_digest(cursor);
    frame->chunk_count =
        (uint32_t)ce_take_number(cursor, ce_cursor_left(cursor) / sizeof(struct ce_digest));
    frame->chunks = CE_NEW(arena, struct ce_chunk, frame->chunk_count);
    for (uint32_t i = 0; i < frame->chunk_count && frame->raw_size <= CE_FRAME_LIMIT; i++) {
        frame->raw_size += frame->chunks[i].size = (uint32_t)ce_take_number(cursor, CE_CHUNK_MOST);
        frame->chunks[i].digest = ce_take_digest(cursor);
    }
    return !cursor->bad && frame->size && frame->raw_size <= CE_FRAME_LIMIT;
}

static bool parse_table(struct ce_arena *arena, const void *table, size_t size,
                        struct ce_pack *pack, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(table, size);
    uint64_t offset = strlen(MAGIC);
    if (ce_take_number(&cursor, UINT64_MAX) > FORMAT)
        return ce_fail(err, CE_UNSUPPORTED, "pack %.12s was written by a later cudaenv",
                       ce_digest_hex(&pack->name).text);
    ce_take_bytes(&cursor, SALT_SIZE);
    pack->frames = (struct ce_frames){0};
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        struct ce_frame frame = {.pack = pack, .offset = offset};
        cursor.bad |= !parse_frame(&cursor, arena, &frame);
        CE_PUSH(arena, &pack->frames, frame);
        offset += frame.size;
    }
    return (!cursor.bad && offset + size + CE_PACK_TRAILER_SIZE == pack->size) ||
           ce_fail(err, CE_INTEGRITY, "pack %.12s is damaged", ce_digest_hex(&pack->name).text);
}

uint64_t ce_pack_tail_size(const struct ce_pack *pack, const struct ce_buf *tail)
{
    uint64_t size = 0;
    for (size_t i = 1; i <= CE_PACK_TRAILER_SIZE && i <= tail->size; i++)
        size = size << 8 | (unsigned char)tail->data[tail->size - i];
    bool plausible = size && size <= TABLE_LIMIT && size + CE_PACK_TRAILER_SIZE < pack->size;
    return plausible ? size + CE_PACK_TRAILER_SIZE : 0;
}

bool ce_pack_decode_table(struct ce_arena *arena, const struct ce_buf *tail, struct ce_pack *pack,
                          struct ce_error *err)
{
    uint64_t size = ce_pack_tail_size(pack, tail);
    if (size && size <= tail->size) {
        const char *table = tail->data + tail->size - size;
        struct ce_digest actual = ce_sha256_of(table, size - CE_PACK_TRAILER_SIZE);
        if (ce_digest_equal(&actual, &pack->name))
            return parse_table(arena, table, size - CE_PACK_TRAILER_SIZE, pack, err);
    }
    return ce_fail(err, CE_INTEGRITY, "pack %.12s is damaged", ce_digest_hex(&pack->name).text);
}
