#include "entry.h"

#include "cudaenv/core/text.h"

#include <assert.h>
#include <zstd.h>

#define MAGIC "cudaenvN"
#define FORMAT 2

#define LOCATIONS_MAGIC "cudaenvL"
#define LOCATIONS_FORMAT 1

/* A larger list in the object is not compressed, so a small object cannot claim much memory. */
#define COMPRESSED_LIST_LIMIT (1 * CE_MIB)
#define REMOTE_ID_LIMIT 64

static void put_header(struct ce_buf *buf, const struct ce_entry_info *info)
{
    struct ce_buf fields = {0};
    assert(!buf->size && ce_entry_key_is_valid(info->key));
    ce_put_text(&fields, info->key);
    ce_put_signed(&fields, info->created);
    ce_put_number(&fields, info->files);
    ce_put_number(&fields, info->bytes);
    ce_put_number(&fields, info->stored);
    ce_put_attributes(&fields, &info->labels);
    ce_put_magic(buf, MAGIC, FORMAT);
    ce_put_number(buf, fields.size);
    ce_buf_add_bytes(buf, fields.data, fields.size);
    ce_put_checksum(buf);
    assert(buf->size <= CE_ENTRY_HEADER_LIMIT);
    ce_buf_free(&fields);
}

bool ce_entry_unwrap(struct ce_arena *arena, const struct ce_buf *bytes, const char *magic,
                     unsigned format, struct ce_entry_info *info, struct ce_cursor *body,
                     struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(bytes->data, bytes->size);
    const void *found_magic = ce_take_bytes(&cursor, strlen(magic));
    uint64_t found_format = ce_take_number(&cursor, UINT64_MAX);
    struct ce_cursor fields = ce_take_section(&cursor);
    ce_take_digest(&cursor);
    size_t header_size = bytes->size - ce_cursor_left(&cursor);
    if (cursor.bad || header_size > CE_ENTRY_HEADER_LIMIT ||
        memcmp(found_magic, magic, strlen(magic)) != 0 ||
        ce_cursor_over_checksummed(bytes->data, header_size).bad)
        return ce_fail(err, CE_INTEGRITY, "its header is damaged");
    if (found_format != format) {
        ce_error_set(err, CE_UNSUPPORTED, "it was written by a later cudaenv");
        return ce_hint(err, "update cudaenv");
    }
    *info = (struct ce_entry_info){.key = ce_take_text(&fields, arena, CE_KEY_LIMIT)};
    info->used = info->created = ce_take_signed(&fields);
    info->files = ce_take_number(&fields, CE_NODE_LIMIT);
    info->bytes = ce_take_number(&fields, INT64_MAX);
    info->stored = ce_take_number(&fields, INT64_MAX);
    if (ce_cursor_left(&fields))
        info->labels = ce_take_attributes(&fields, arena);
    if (fields.bad || !ce_entry_key_is_valid(info->key))
        return ce_fail(err, CE_INTEGRITY, "its header is malformed");
    if (!body)
        return true;
    *body = ce_cursor_over_checksummed(bytes->data, bytes->size);
    return ce_take_bytes(body, header_size) ||
           ce_fail(err, CE_INTEGRITY, "it has wrong bytes or is cut short");
}

bool ce_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                            struct ce_entry_info *info, struct ce_error *err)
{
    return ce_entry_unwrap(arena, bytes, MAGIC, FORMAT, info, NULL, err);
}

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
        ce_put_number(buf, (*pack)->bare_name);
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

struct ce_pack *ce_take_pack(struct ce_cursor *cursor, struct ce_arena *arena)
{
    struct ce_pack *pack = CE_NEW(arena, struct ce_pack, 1);
    pack->name = ce_take_digest(cursor);
    pack->size = ce_take_number(cursor, CE_PACK_LIMIT);
    return pack;
}

struct ce_frame ce_take_frame(struct ce_cursor *cursor, const struct ce_packs *packs)
{
    assert(packs->items);
    struct ce_frame frame = {.pack = packs->items[ce_take_number(cursor, packs->count - 1)]};
    frame.offset = ce_take_number(cursor, frame.pack->size);
    uint64_t room = frame.pack->size - frame.offset;
    frame.size = (uint32_t)ce_take_number(cursor, CE_MIN(room, CE_FRAME_LIMIT));
    frame.raw_size = (uint32_t)ce_take_number(cursor, CE_FRAME_LIMIT);
    frame.digest = ce_take_digest(cursor);
    cursor->bad |= !frame.size || !frame.raw_size;
    return frame;
}

void ce_take_locations(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_frames *frames,
                       struct ce_spans *spans)
{
    struct ce_packs packs = {0};
    *frames = (struct ce_frames){0};
    for (uint64_t count = ce_take_number(cursor, CE_NODE_LIMIT); count-- && !cursor->bad;) {
        struct ce_pack *pack = ce_take_pack(cursor, arena);
        pack->bare_name = ce_take_number(cursor, 1);
        CE_PUSH(arena, &packs, pack);
    }
    for (uint64_t count = ce_take_number(cursor, packs.count ? CE_NODE_LIMIT : 0);
         count-- && !cursor->bad;) {
        struct ce_frame frame = ce_take_frame(cursor, &packs);
        frame.chunk_count = (uint32_t)ce_take_number(cursor, frame.raw_size);
        CE_PUSH(arena, frames, frame);
    }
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
    ce_put_magic(bytes, LOCATIONS_MAGIC, LOCATIONS_FORMAT);
    ce_put_locations(bytes, frames, spans);
    ce_put_checksum(bytes);
}

bool ce_locations_decode(struct ce_arena *arena, const struct ce_buf *bytes,
                         struct ce_frames *frames, struct ce_spans *spans)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    struct ce_frames new_frames;
    struct ce_spans new_spans;
    ce_take_magic(&cursor, LOCATIONS_MAGIC, LOCATIONS_FORMAT);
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

/* Extends the spans by the places of those extents that are new to the walk. */
static void gather(struct ce_span_walk *walk, struct ce_arena *arena,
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

/* An entry's own object: its header, signature and locations, and its file list or that list's
 * chunks. */

struct ce_digest ce_entry_id(const struct ce_entry *entry)
{
    struct ce_buf bytes = {0};
    ce_put_text(&bytes, "cudaenv entry 2");
    ce_put_text(&bytes, entry->info.key);
    ce_put_signed(&bytes, entry->info.created);
    ce_put_number(&bytes, entry->info.files);
    ce_put_number(&bytes, entry->info.bytes);
    ce_put_attributes(&bytes, &entry->info.labels);
    ce_put_digest(&bytes, &entry->list.digest);
    return ce_digest_finish(&bytes);
}

/* A stored size that equals the list's own says that it is not compressed. */
static void put_inline_list(struct ce_buf *buf, const struct ce_file_list *list)
{
    struct ce_buf packed = {0};
    size_t size = list->size;
    if (list->size <= COMPRESSED_LIST_LIMIT)
        size = ZSTD_compress(ce_buf_extend(&packed, size), size, list->bytes, size, 3);
    if (ZSTD_isError(size))
        size = list->size;
    ce_put_number(buf, size);
    ce_buf_add_bytes(buf, size < list->size ? packed.data : list->bytes, size);
    ce_buf_free(&packed);
}

static void put_list(struct ce_buf *buf, const struct ce_file_list *list)
{
    ce_put_digest(buf, &list->digest);
    ce_put_number(buf, list->size);
    ce_put_number(buf, list->chunk_count);
    for (uint32_t i = 0; i < list->chunk_count; i++) {
        ce_put_number(buf, list->chunks[i].size);
        ce_put_digest(buf, &list->chunks[i].digest);
    }
    if (!list->chunk_count)
        put_inline_list(buf, list);
}

void ce_entry_gather_spans(struct ce_arena *arena, struct ce_entry *entry)
{
    struct ce_span_walk walk = {.spans = &entry->spans};
    entry->spans = (struct ce_spans){0};
    gather(&walk, arena, entry->list.chunks, entry->list.chunk_count);
    CE_EACH (node, &entry->tree)
        gather(&walk, arena, node->extents, node->extent_count);
    ce_map_free(&walk.seen);
}

void ce_entry_encode(struct ce_arena *arena, struct ce_entry *entry, struct ce_buf *bytes)
{
    assert(entry->list.bytes);
    ce_entry_gather_spans(arena, entry);
    entry->info.stored = 0;
    CE_EACH (frame, &entry->frames)
        entry->info.stored += frame->size;

    put_header(bytes, &entry->info);
    ce_put_signing(bytes, &entry->signing);
    ce_put_text(bytes, entry->copy_of ? entry->copy_of : "");
    ce_put_locations(bytes, &entry->frames, &entry->spans);
    put_list(bytes, &entry->list);
    ce_put_checksum(bytes);
}

static void take_inline_list(struct ce_cursor *cursor, struct ce_arena *arena,
                             struct ce_file_list *list)
{
    size_t size = ce_take_number(cursor, list->size);
    const void *stored = ce_take_bytes(cursor, size);
    cursor->bad |= size < list->size && list->size > COMPRESSED_LIST_LIMIT;
    if (cursor->bad)
        return;
    void *bytes = ce_alloc(arena, list->size, 1);
    if (size == list->size)
        memcpy(bytes, stored, size);
    else
        cursor->bad = ZSTD_decompress(bytes, list->size, stored, size) != list->size;
    list->bytes = bytes;
}

static void take_list(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_file_list *list)
{
    uint64_t total = 0;
    list->digest = ce_take_digest(cursor);
    list->size = ce_take_number(cursor, CE_ENTRY_LIMIT);
    list->chunk_count =
        (uint32_t)ce_take_number(cursor, ce_cursor_left(cursor) / sizeof(struct ce_digest));
    list->chunks = CE_NEW(arena, struct ce_extent, list->chunk_count);
    for (uint32_t i = 0; i < list->chunk_count; i++) {
        total += list->chunks[i].size = ce_take_number(cursor, CE_CHUNK_MOST);
        list->chunks[i].digest = ce_take_digest(cursor);
    }
    if (list->chunk_count)
        cursor->bad |= total != list->size;
    else
        take_inline_list(cursor, arena, list);
}

bool ce_entry_fail_malformed(struct ce_error *err)
{
    return ce_fail(err, CE_INTEGRITY,
                   "it is malformed, with a name, a link or a size that no tree can have");
}

bool ce_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                     struct ce_error *err)
{
    struct ce_cursor cursor;
    *entry = (struct ce_entry){0};
    if (!ce_entry_unwrap(arena, bytes, MAGIC, FORMAT, &entry->info, &cursor, err))
        return false;
    entry->signing = ce_take_signing(&cursor);
    entry->copy_of = ce_take_text(&cursor, arena, REMOTE_ID_LIMIT);
    ce_take_locations(&cursor, arena, &entry->frames, &entry->spans);
    take_list(&cursor, arena, &entry->list);
    return ce_cursor_is_done(&cursor) || ce_entry_fail_malformed(err);
}

void ce_entry_expect_chunks(struct ce_arena *arena, struct ce_entry *entry)
{
    struct ce_map seen = {0};
    CE_EACH (node, &entry->tree) {
        for (uint32_t i = 0; i < node->extent_count; i++) {
            const struct ce_extent *extent = &node->extents[i];
            if (extent->frame != CE_HOLE &&
                !ce_map_insert(&seen, &extent->digest, sizeof extent->digest, extent))
                CE_PUSH(arena, &entry->frames.items[extent->frame].expected, extent);
        }
    }
    ce_map_free(&seen);
}
