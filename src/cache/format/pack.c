#include "pack.h"

#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <pthread.h>
#include <zstd.h>

/* A cut is expected 32 KiB past the least size, so only a third of the bytes are looked at. */
#define CUT_BITS 15

/* This bounds the table of a pack of very small files. */
#define CHUNK_COUNT_TARGET 16384

#define MAGIC "cudaenvP"
#define FORMAT 1
#define SALT_SIZE 32
#define TABLE_LIMIT (64 * CE_MIB)

/* The format does not depend on these numbers, but with others, new saves would share no chunks
 * with old ones. */
static uint64_t gear[256];

/* The numbers are the output of SplitMix64 for the seed 0. */
static void fill_gear(void)
{
    for (uint64_t i = 0; i < CE_COUNT(gear); i++) {
        uint64_t z = (i + 1) * 0x9E3779B97F4A7C15u;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
        z = (z ^ z >> 27) * 0x94D049BB133111EBu;
        gear[i] = z ^ z >> 31;
    }
}

size_t ce_chunk_length(const unsigned char *bytes, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_gear);
    size_t end = CE_MIN(size, CE_CHUNK_MOST);
    uint64_t hash = 0;
    if (end <= CE_CHUNK_LEAST)
        return end;
    /* The hash depends only on the last 64 bytes, so it can start just before the least size. */
    for (size_t at = CE_CHUNK_LEAST - 64; at < CE_CHUNK_LEAST; at++)
        hash = (hash << 1) + gear[bytes[at]];
#pragma GCC unroll 8
    for (size_t at = CE_CHUNK_LEAST; at < end; at++) {
        hash = (hash << 1) + gear[bytes[at]];
        if (hash < UINT64_C(1) << (64 - CUT_BITS))
            return at + 1;
    }
    return end;
}

void ce_frame_builder_add(struct ce_frame_builder *builder, const struct ce_chunk *chunk,
                          const void *bytes)
{
    ce_buf_add_bytes(&builder->raw, bytes, chunk->size);
    ce_buf_add_bytes(&builder->chunks, chunk, sizeof *chunk);
}

bool ce_frame_builder_is_full(const struct ce_frame_builder *builder)
{
    return builder->raw.size >= CE_FRAME_TARGET ||
           builder->chunks.size >= CHUNK_COUNT_TARGET * sizeof(struct ce_chunk);
}

/* Level 2 with half its hash table, which then stays in the processor's cache, and with a window
 * over the whole frame takes a sixth less time, for under 1% more bytes. */
static void set_level(ZSTD_CCtx *zstd, int level)
{
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, level == 2 ? 15 : 0);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, level == 2 ? 22 : 0);
}

bool ce_frame_builder_finish(struct ce_frame_builder *builder, struct ce_arena *arena, int level,
                             struct ce_frame *frame, struct ce_error *err)
{
    if (!builder->zstd && !(builder->zstd = ZSTD_createCCtx()))
        return ce_fail(err, CE_FAILED, "out of memory");
    size_t room = ZSTD_compressBound(builder->raw.size);
    ce_buf_truncate(&builder->packed, 0);
    set_level(builder->zstd, level);
    size_t size = ZSTD_compress2(builder->zstd, ce_buf_extend(&builder->packed, room), room,
                                 builder->raw.data, builder->raw.size);
    if (ZSTD_isError(size))
        return ce_fail(err, CE_FAILED, "cannot compress: %s", ZSTD_getErrorName(size));
    ce_buf_truncate(&builder->packed, size);
    *frame = (struct ce_frame){
        .digest = ce_sha256_of(builder->packed.data, size),
        .size = (uint32_t)size,
        .raw_size = (uint32_t)builder->raw.size,
        .chunk_count = (uint32_t)(builder->chunks.size / sizeof(struct ce_chunk)),
    };
    frame->chunks = (struct ce_chunk *)(void *)ce_buf_finish(&builder->chunks, arena);
    ce_buf_truncate(&builder->raw, 0);
    return true;
}

void ce_frame_builder_free(struct ce_frame_builder *builder)
{
    ZSTD_freeCCtx(builder->zstd);
    ce_buf_free(&builder->raw);
    ce_buf_free(&builder->chunks);
    ce_buf_free(&builder->packed);
    builder->zstd = NULL;
}

bool ce_frame_check(const struct ce_frame *frame, const void *bytes, struct ce_error *err)
{
    struct ce_digest actual = ce_sha256_of(bytes, frame->size);
    return ce_digest_equal(&actual, &frame->digest) ||
           ce_fail(err, CE_INTEGRITY, "pack %.12s has wrong bytes",
                   ce_digest_hex(&frame->pack->name).text);
}

bool ce_frame_decompress(struct ce_frame_reader *reader, const struct ce_frame *frame,
                         const void *bytes, struct ce_error *err)
{
    if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
        return ce_fail(err, CE_FAILED, "out of memory");
    ce_buf_truncate(&reader->raw, 0);
    size_t size = ZSTD_decompressDCtx(reader->zstd, ce_buf_extend(&reader->raw, frame->raw_size),
                                      frame->raw_size, bytes, frame->size);
    if (size != frame->raw_size)
        return ce_fail(err, CE_INTEGRITY, "pack %.12s does not decompress",
                       ce_digest_hex(&frame->pack->name).text);
    CE_EACH (extent, &frame->expected) {
        assert((*extent)->offset + (*extent)->size <= size);
        struct ce_digest actual =
            ce_sha256_of(reader->raw.data + (*extent)->offset, (*extent)->size);
        if (!ce_digest_equal(&actual, &(*extent)->digest))
            return ce_fail(err, CE_INTEGRITY, "a chunk in pack %.12s does not have its digest",
                           ce_digest_hex(&frame->pack->name).text);
    }
    return true;
}

bool ce_frame_unpack(struct ce_frame_reader *reader, const struct ce_frame *frame,
                     const void *bytes, struct ce_error *err)
{
    return ce_frame_check(frame, bytes, err) && ce_frame_decompress(reader, frame, bytes, err);
}

void ce_frame_reader_free(struct ce_frame_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    ce_buf_free(&reader->packed);
    ce_buf_free(&reader->raw);
    reader->zstd = NULL;
}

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
