/* Reading frames out of packs. */
#include "cache/format/pack.h"

#include <zstd.h>

bool ce_frames_fetch(struct ce_cache *cache, const struct ce_frame *first,
                     const struct ce_frame *last, struct ce_buf *bytes, struct ce_error *err)
{
    uint64_t size = last->offset + last->size - first->offset;
    struct ce_digest_text name = ce_digest_hex(&first->pack->name);
    ce_buf_truncate(bytes, 0);
    if (size &&
        !cache->storage->read(cache->storage, ce_pack_object(cache->arena, &first->pack->name),
                              first->offset, size, bytes, err))
        return err->kind == CE_NOT_FOUND &&
               ce_fail(err, CE_INTEGRITY, "pack %.12s is missing", name.text);
    return bytes->size == size || ce_fail(err, CE_INTEGRITY, "pack %.12s is cut short", name.text);
}

bool ce_frame_check(const struct ce_frame *frame, const void *bytes, struct ce_error *err)
{
    struct ce_digest actual = ce_sha256_of(bytes, frame->size);
    return ce_digest_equal(&actual, &frame->digest) ||
           ce_fail(err, CE_INTEGRITY, "pack %.12s has wrong bytes",
                   ce_digest_hex(&frame->pack->name).text);
}

bool ce_frame_unpack(struct ce_frame_reader *reader, const struct ce_frame *frame,
                     const void *bytes, struct ce_error *err)
{
    if (!ce_frame_check(frame, bytes, err))
        return false;
    if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
        return ce_fail(err, CE_FAILED, "out of memory");
    ce_buf_truncate(&reader->raw, 0);
    size_t size = ZSTD_decompressDCtx(reader->zstd, ce_buf_extend(&reader->raw, frame->raw_size),
                                      frame->raw_size, bytes, frame->size);
    return size == frame->raw_size || ce_fail(err, CE_INTEGRITY, "pack %.12s does not decompress",
                                              ce_digest_hex(&frame->pack->name).text);
}

bool ce_frame_read(struct ce_cache *cache, struct ce_frame_reader *reader,
                   const struct ce_frame *frame, struct ce_error *err)
{
    return ce_frames_fetch(cache, frame, frame, &reader->packed, err) &&
           ce_frame_unpack(reader, frame, reader->packed.data, err);
}

void ce_frame_reader_free(struct ce_frame_reader *reader)
{
    ZSTD_freeDCtx(reader->zstd);
    ce_buf_free(&reader->packed);
    ce_buf_free(&reader->raw);
    reader->zstd = NULL;
}
