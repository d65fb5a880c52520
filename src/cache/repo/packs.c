#include "packs.h"

/* This is enough for the table of a pack of large files, so that most need one request. */
#define USUAL_TAIL_SIZE (128 * CE_KIB)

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

bool ce_frame_read(struct ce_cache *cache, struct ce_frame_reader *reader,
                   const struct ce_frame *frame, struct ce_error *err)
{
    return ce_frames_fetch(cache, frame, frame, &reader->packed, err) &&
           ce_frame_unpack(reader, frame, reader->packed.data, err);
}

static bool read_tail(struct ce_cache *cache, struct ce_pack *pack, uint64_t size,
                      struct ce_buf *tail, struct ce_error *err)
{
    size = CE_MIN(size, pack->size);
    struct ce_frame range = {.pack = pack, .offset = pack->size - size, .size = (uint32_t)size};
    return ce_frames_fetch(cache, &range, &range, tail, err);
}

bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err)
{
    struct ce_buf tail = {0};
    bool ok = read_tail(cache, pack, USUAL_TAIL_SIZE, &tail, err);
    uint64_t needed = ok ? ce_pack_tail_size(pack, &tail) : 0;
    if (needed > tail.size)
        ok = read_tail(cache, pack, needed, &tail, err);
    ok = ok && ce_pack_decode_table(arena, &tail, pack, err);
    ce_buf_free(&tail);
    return ok;
}
