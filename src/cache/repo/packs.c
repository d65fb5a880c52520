#include "packs.h"

#include "cudaenv/core/text.h"
#include "marks.h"

/* This is enough for the table of a pack of large files, so that most need one request. */
#define USUAL_TAIL_SIZE (128 * CE_KIB)

/* cudaenv 0.1 neither reads nor deletes a pack whose name is not just a digest. */
#define NAME_PREFIX "p-"

const char *ce_pack_name(struct ce_arena *arena, const struct ce_pack *pack)
{
    return ce_format(arena, "%s%s", pack->legacy ? "" : NAME_PREFIX,
                     ce_digest_hex(&pack->name).text);
}

const char *ce_pack_object(struct ce_arena *arena, const struct ce_pack *pack)
{
    return ce_object_name(arena, CE_PACKS, ce_pack_name(arena, pack));
}

bool ce_pack_from_object(const struct ce_object *object, struct ce_pack *pack)
{
    const char *digest = ce_after(object->name, NAME_PREFIX);
    *pack = (struct ce_pack){.size = object->size, .legacy = !digest};
    return ce_digest_parse(digest ? digest : object->name, &pack->name);
}

bool ce_frames_fetch(struct ce_cache *cache, const struct ce_frame *first,
                     const struct ce_frame *last, struct ce_buf *bytes, struct ce_error *err)
{
    uint64_t size = last->offset + last->size - first->offset;
    struct ce_digest_text name = ce_digest_hex(&first->pack->name);
    ce_buf_truncate(bytes, 0);
    if (size && !ce_cache_read(cache, CE_PACKS, ce_pack_name(cache->arena, first->pack),
                               first->offset, size, bytes, err)) {
        if (err->kind != CE_NOT_FOUND)
            return false;
        cache->pack_lost = true;
        return ce_fail(err, CE_INTEGRITY, "pack %.12s is missing", name.text);
    }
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

bool ce_pack_probe(struct ce_cache *cache, struct ce_pack *pack, struct ce_error *err)
{
    struct ce_buf last_byte = {0};
    bool ok = read_tail(cache, pack, 1, &last_byte, err);
    ce_buf_free(&last_byte);
    return ok;
}

bool ce_pack_check_frames(struct ce_cache *cache, const struct ce_pack *pack,
                          const struct ce_frames *frames, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = true;
    CE_EACH (frame, frames)
        if (ok && ce_digest_equal(&frame->pack->name, &pack->name))
            ok = ce_frames_fetch(cache, frame, frame, &bytes, err) &&
                 ce_frame_check(frame, bytes.data, err);
    ce_buf_free(&bytes);
    return ok;
}

void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack)
{
    struct ce_error err;
    if (!ce_mark_write(cache, ce_mark_name(cache->arena, CE_MARK_SUSPECT, pack, NULL), &err))
        ce_log(cache->context, CE_DETAIL, "The damage is not noted: %s", err.message);
}
