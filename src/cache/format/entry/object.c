/* An entry's own object: its header, signature and locations, and its file list or that list's
 * chunks. */
#include "attributes.h"
#include "cache/format/chunker.h"
#include "cudaenv/core/text.h"
#include "header.h"
#include "legacy.h"

#include <assert.h>
#include <zstd.h>

/* A larger list in the object is not compressed, so a small object cannot claim much memory. */
#define COMPRESSED_LIST_LIMIT (1 * CE_MIB)
#define ORIGIN_LIMIT 64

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
    struct ce_digest id = ce_sha256_of(bytes.data, bytes.size);
    ce_buf_free(&bytes);
    return id;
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

void ce_entry_encode(struct ce_arena *arena, struct ce_entry *entry, struct ce_buf *bytes)
{
    struct ce_span_walk walk = {.spans = &entry->spans};
    assert(entry->list.bytes && !entry->legacy);
    entry->spans = (struct ce_spans){0};
    ce_spans_gather(&walk, arena, entry->list.chunks, entry->list.chunk_count);
    CE_EACH (node, &entry->tree)
        ce_spans_gather(&walk, arena, node->extents, node->extent_count);
    ce_map_free(&walk.seen);
    entry->info.stored = 0;
    CE_EACH (frame, &entry->frames)
        entry->info.stored += frame->size;

    ce_put_entry_header(bytes, &entry->info);
    ce_put_signing(bytes, &entry->signing);
    ce_put_text(bytes, entry->origin ? entry->origin : "");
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

static bool take_body(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_entry *entry)
{
    entry->signing = ce_take_signing(cursor);
    entry->origin = ce_take_text(cursor, arena, ORIGIN_LIMIT);
    ce_take_locations(cursor, arena, &entry->frames, &entry->spans);
    take_list(cursor, arena, &entry->list);
    return ce_cursor_is_done(cursor);
}

bool ce_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                     struct ce_error *err)
{
    struct ce_cursor header = ce_cursor_over(bytes->data, bytes->size);
    *entry = (struct ce_entry){.origin = ""};
    if (!ce_take_entry_header(&header, arena, &entry->info, &entry->legacy, err))
        return false;
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    if (!ce_take_bytes(&cursor, bytes->size - ce_cursor_left(&header)))
        return ce_fail(err, CE_INTEGRITY, "it has wrong bytes or is cut short");
    return (entry->legacy ? ce_take_legacy_body : take_body)(&cursor, arena, entry) ||
           ce_fail(err, CE_INTEGRITY,
                   "it is malformed, with a name, a link or a size that no tree can have");
}

void ce_entry_expect_chunks(struct ce_arena *arena, struct ce_entry *entry)
{
    struct ce_map seen = {0};
    CE_EACH (node, &entry->tree) {
        for (uint32_t i = 0; i < node->extent_count; i++) {
            const struct ce_extent *extent = &node->extents[i];
            /* The whole extent is the key, since version 1 may have one chunk in two places. */
            if (extent->frame != CE_HOLE && !ce_map_insert(&seen, extent, sizeof *extent, extent))
                CE_PUSH(arena, &entry->frames.items[extent->frame].expected, extent);
        }
    }
    ce_map_free(&seen);
}
