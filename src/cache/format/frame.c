#include "frame.h"

#include <assert.h>
#include <zstd.h>

/* This bounds the table of a pack of very small files. */
#define CHUNK_COUNT_TARGET 16384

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

bool ce_frame_builder_finish(struct ce_frame_builder *builder, struct ce_arena *arena, int level,
                             struct ce_frame *frame, struct ce_error *err)
{
    if (!builder->zstd && !(builder->zstd = ZSTD_createCCtx()))
        return ce_fail(err, CE_FAILED, "out of memory");
    size_t room = ZSTD_compressBound(builder->raw.size);
    ce_buf_truncate(&builder->packed, 0);
    size_t size = ZSTD_compressCCtx(builder->zstd, ce_buf_extend(&builder->packed, room), room,
                                    builder->raw.data, builder->raw.size, level);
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
