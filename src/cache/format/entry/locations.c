#include "locations.h"

#include "cache/format/chunker.h"

#include <assert.h>
#include <string.h>

#define MAGIC "cudaenvL"
#define FORMAT 1

struct ce_packs ce_packs_of(struct ce_arena *arena, const struct ce_frames *frames)
{
    struct ce_packs packs = {0};
    struct ce_map seen = {0};
    CE_EACH (frame, frames)
        if (!ce_map_insert(&seen, &frame->pack->name, sizeof frame->pack->name, frame->pack))
            CE_PUSH(arena, &packs, frame->pack);
    ce_map_free(&seen);
    return packs;
}

void ce_put_locations(struct ce_buf *buf, const struct ce_frames *frames,
                      const struct ce_spans *spans)
{
    struct ce_arena arena = {0};
    struct ce_map slots = {0};
    struct ce_packs packs = ce_packs_of(&arena, frames);
    ce_put_number(buf, packs.count);
    CE_EACH (pack, &packs) {
        ce_put_digest(buf, &(*pack)->name);
        ce_put_number(buf, (*pack)->size);
        ce_put_number(buf, (*pack)->legacy);
        ce_map_insert(&slots, &(*pack)->name, sizeof(*pack)->name, pack);
    }
    ce_put_number(buf, frames->count);
    CE_EACH (frame, frames) {
        struct ce_pack **slot = ce_map_find(&slots, &frame->pack->name, sizeof frame->pack->name);
        ce_put_number(buf, (uint64_t)(slot - packs.items));
        ce_put_number(buf, frame->offset);
        ce_put_number(buf, frame->size);
        ce_put_number(buf, frame->raw_size);
        ce_put_digest(buf, &frame->digest);
        ce_put_number(buf, frame->chunk_count);
    }
    ce_put_number(buf, spans->count);
    CE_EACH (span, spans) {
        assert(span->offset + span->size <= frames->items[span->frame].raw_size);
        ce_put_number(buf, span->frame);
        ce_put_number(buf, span->offset);
        ce_put_number(buf, span->size);
    }
    ce_map_free(&slots);
    ce_arena_free(&arena);
}

static void take_frames(struct ce_cursor *cursor, struct ce_arena *arena, bool legacy,
                        struct ce_frames *frames)
{
    struct ce_packs packs = {0};
    *frames = (struct ce_frames){0};
    for (uint64_t count = ce_take_number(cursor, CE_NODE_LIMIT); count-- && !cursor->bad;) {
        struct ce_pack *pack = CE_NEW(arena, struct ce_pack, 1);
        pack->name = ce_take_digest(cursor);
        pack->size = ce_take_number(cursor, CE_PACK_LIMIT);
        pack->legacy = legacy || ce_take_number(cursor, 1);
        CE_PUSH(arena, &packs, pack);
    }
    for (uint64_t count = ce_take_number(cursor, packs.count ? CE_NODE_LIMIT : 0);
         count-- && !cursor->bad;) {
        assert(packs.items);
        struct ce_frame frame = {.pack = packs.items[ce_take_number(cursor, packs.count - 1)]};
        frame.offset = ce_take_number(cursor, frame.pack->size);
        uint64_t room = frame.pack->size - frame.offset;
        frame.size = (uint32_t)ce_take_number(cursor, CE_MIN(room, CE_FRAME_LIMIT));
        frame.raw_size = (uint32_t)ce_take_number(cursor, CE_FRAME_LIMIT);
        frame.digest = ce_take_digest(cursor);
        frame.chunk_count = legacy ? 0 : (uint32_t)ce_take_number(cursor, frame.raw_size);
        cursor->bad |= !frame.size || !frame.raw_size;
        CE_PUSH(arena, frames, frame);
    }
}

void ce_take_legacy_frames(struct ce_cursor *cursor, struct ce_arena *arena,
                           struct ce_frames *frames)
{
    take_frames(cursor, arena, true, frames);
}

void ce_take_locations(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_frames *frames,
                       struct ce_spans *spans)
{
    take_frames(cursor, arena, false, frames);
    *spans = (struct ce_spans){0};
    for (uint64_t count = ce_take_number(cursor, frames->count ? ce_cursor_left(cursor) : 0);
         count-- && !cursor->bad;) {
        assert(frames->items);
        struct ce_span span = {.frame = (uint32_t)ce_take_number(cursor, frames->count - 1)};
        uint32_t raw_size = frames->items[span.frame].raw_size;
        span.offset = (uint32_t)ce_take_number(cursor, raw_size);
        span.size = (uint32_t)ce_take_number(cursor, raw_size - span.offset);
        cursor->bad |= !span.size;
        CE_PUSH(arena, spans, span);
    }
}

void ce_locations_encode(const struct ce_frames *frames, const struct ce_spans *spans,
                         struct ce_buf *bytes)
{
    ce_put_magic(bytes, MAGIC, FORMAT);
    ce_put_locations(bytes, frames, spans);
    ce_put_checksum(bytes);
}

bool ce_locations_decode(struct ce_arena *arena, const struct ce_buf *bytes,
                         struct ce_frames *frames, struct ce_spans *spans)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    struct ce_frames new_frames;
    struct ce_spans new_spans;
    ce_take_magic(&cursor, MAGIC, FORMAT);
    ce_take_locations(&cursor, arena, &new_frames, &new_spans);
    if (!ce_cursor_is_done(&cursor))
        return false;
    *frames = new_frames;
    *spans = new_spans;
    return true;
}

/* Returns the earlier extent with the same digest, or NULL for the first. */
static const struct ce_extent *note_extent(struct ce_span_walk *walk,
                                           const struct ce_extent *extent)
{
    return ce_map_insert(&walk->seen, &extent->digest, sizeof extent->digest, extent);
}

void ce_spans_gather(struct ce_span_walk *walk, struct ce_arena *arena,
                     const struct ce_extent *extents, uint32_t count)
{
    struct ce_spans *spans = walk->spans;
    for (uint32_t i = 0; i < count; i++) {
        const struct ce_extent *extent = &extents[i];
        if (extent->frame == CE_HOLE || note_extent(walk, extent))
            continue;
        struct ce_span *last = spans->count ? &spans->items[spans->count - 1] : NULL;
        if (last && last->frame == extent->frame && last->offset + last->size == extent->offset)
            last->size += (uint32_t)extent->size;
        else
            CE_PUSH(arena, spans,
                    (struct ce_span){extent->frame, extent->offset, (uint32_t)extent->size});
    }
}

static void place_new_chunk(struct ce_span_walk *walk, struct ce_extent *extent)
{
    walk->bad |= walk->next == walk->spans->count || !extent->size || extent->size > CE_CHUNK_MOST;
    if (walk->bad)
        return;
    const struct ce_span *span = &walk->spans->items[walk->next];
    extent->frame = span->frame;
    extent->offset = span->offset + walk->used;
    walk->used += (uint32_t)extent->size;
    walk->bad = walk->used > span->size;
    if (walk->used == span->size) {
        walk->next++;
        walk->used = 0;
    }
}

void ce_spans_scatter(struct ce_span_walk *walk, struct ce_extent *extents, uint32_t count)
{
    for (uint32_t i = 0; i < count && !walk->bad; i++) {
        struct ce_extent *extent = &extents[i];
        if (extent->frame == CE_HOLE)
            continue;
        const struct ce_extent *earlier = note_extent(walk, extent);
        if (earlier) {
            walk->bad = earlier->size != extent->size;
            *extent = *earlier;
        } else {
            place_new_chunk(walk, extent);
        }
    }
}
