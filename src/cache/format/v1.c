#include "v1.h"

#include "cudaenv/core/text.h"

#include <zstd.h>

#define ENTRY_MAGIC "cudaenvE"
#define BLOB_MAGIC "cudaenvB"
#define FORMAT 1
/* Real bodies compress to a tenth. This keeps a small one from claiming much memory. */
#define EXPANSION_LIMIT 1000

bool ce_is_v1_name(const char *name)
{
    return ce_after(name, CE_V1_ENTRY_PREFIX);
}

const char *ce_v1_name(struct ce_arena *arena, const char *name)
{
    return ce_format(arena, CE_V1_ENTRY_PREFIX "%s", name + strlen(CE_ENTRY_PREFIX));
}

const char *ce_v2_name(struct ce_arena *arena, const char *name)
{
    return ce_format(arena, CE_ENTRY_PREFIX "%s", name + strlen(CE_V1_ENTRY_PREFIX));
}

/* It checks only what encoding the file list relies on. Decoding that list checks the rest. */
struct decoder {
    struct ce_arena *arena;
    struct ce_arena scratch; /* holds the trees */
    struct ce_entry entry;
    struct ce_cursor body;
    struct ce_cursor digests;
    struct ce_frames listed;
    uint32_t *numbers; /* for each listed frame, its index in the entry plus one, or 0 */
    struct ce_extent last;
    struct ce_map placed;
};

static void take_frames(struct decoder *decoder)
{
    struct ce_cursor *body = &decoder->body;
    struct ce_packs packs = {0};
    for (uint64_t count = ce_take_number(body, CE_NODE_LIMIT); count-- && !body->bad;) {
        struct ce_pack *pack = ce_take_pack(body, decoder->arena);
        pack->bare_name = true;
        CE_PUSH(&decoder->scratch, &packs, pack);
    }
    for (uint64_t count = ce_take_number(body, packs.count ? CE_NODE_LIMIT : 0);
         count-- && !body->bad;)
        CE_PUSH(&decoder->scratch, &decoder->listed, ce_take_frame(body, &packs));
    decoder->numbers = CE_NEW(&decoder->scratch, uint32_t, decoder->listed.count);
}

/* Version 1 may have a chunk in two places, and version 2 knows only the first. A frame that has
 * only second copies must not become the entry's, since a repack would leave it behind. */
static void take_place(struct decoder *decoder, struct ce_extent *extent)
{
    struct ce_cursor *body = &decoder->body;
    struct ce_frames *frames = &decoder->entry.frames;
    uint64_t number = ce_take_number(body, decoder->listed.count);
    uint32_t listed = number ? (uint32_t)number - 1 : decoder->last.frame;
    extent->offset = (uint32_t)(number ? ce_take_number(body, CE_FRAME_LIMIT)
                                       : decoder->last.offset + decoder->last.size);
    decoder->last =
        (struct ce_extent){.size = extent->size, .frame = listed, .offset = extent->offset};
    body->bad |= listed >= decoder->listed.count || !extent->size ||
                 extent->offset + extent->size > decoder->listed.items[listed].raw_size;
    if (body->bad ||
        ce_map_insert(&decoder->placed, &extent->digest, sizeof extent->digest, extent))
        return;
    if (!decoder->numbers[listed]) {
        CE_PUSH(decoder->arena, frames, decoder->listed.items[listed]);
        decoder->numbers[listed] = (uint32_t)frames->count;
    }
    extent->frame = decoder->numbers[listed] - 1;
    struct ce_frame *frame = &frames->items[extent->frame];
    frame->chunk_count += frame->chunk_count < frame->raw_size;
}

static void take_extents(struct decoder *decoder, struct ce_node *node, bool is_input)
{
    ce_take_extent_count(&decoder->body, &decoder->digests, &decoder->scratch, is_input, node);
    for (uint32_t i = 0; i < node->extent_count && !decoder->body.bad; i++) {
        ce_take_extent(&decoder->body, &decoder->digests, node, i);
        if (node->extents[i].frame != CE_HOLE && !is_input)
            take_place(decoder, &node->extents[i]);
    }
}

/* Version 2 has a node's depth, which can name only the node before it or one above that. */
static uint32_t take_parent(struct ce_cursor *body, const struct ce_tree *tree)
{
    uint32_t index = (uint32_t)tree->count, distance = (uint32_t)ce_take_number(body, index);
    if (!distance)
        return CE_NO_NODE;
    uint32_t above = index - 1;
    while (above != CE_NO_NODE && above != index - distance)
        above = tree->items[above].parent;
    body->bad |= above == CE_NO_NODE;
    return above;
}

static void take_tree(struct decoder *decoder, struct ce_tree *tree, bool is_input)
{
    struct ce_cursor *body = &decoder->body;
    uint64_t time = 0;
    for (uint64_t count = ce_take_number(body, CE_NODE_LIMIT); count-- && !body->bad;) {
        struct ce_node node = {.kind = (uint8_t)ce_take_number(body, CE_NODE_HARDLINK)};
        node.parent = take_parent(body, tree);
        ce_take_node_details(body, &decoder->scratch, &time, &node);
        if (node.kind == CE_NODE_FILE)
            take_extents(decoder, &node, is_input);
        else if (node.kind == CE_NODE_HARDLINK)
            node.original = (uint32_t)ce_take_number(body, tree->count);
        CE_PUSH(&decoder->scratch, tree, node);
    }
}

static bool take_body(struct decoder *decoder, struct ce_cursor *cursor)
{
    decoder->digests = ce_take_section(cursor);
    uint64_t limit = CE_MIB + ce_cursor_left(cursor) * EXPANSION_LIMIT;
    size_t size = ce_take_number(cursor, CE_MIN(limit, CE_ENTRY_LIMIT));
    void *body = ce_alloc(&decoder->scratch, size, 1);
    if (cursor->bad || ZSTD_decompress(body, size, cursor->at, ce_cursor_left(cursor)) != size)
        return false;
    decoder->body = ce_cursor_over(body, size);
    ce_take_paths(&decoder->body, &decoder->scratch, &decoder->entry);
    take_frames(decoder);
    take_tree(decoder, &decoder->entry.tree, false);
    take_tree(decoder, &decoder->entry.inputs, true);
    return ce_cursor_is_done(&decoder->body) && ce_cursor_is_done(&decoder->digests);
}

bool ce_v1_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                               struct ce_entry_info *info, struct ce_error *err)
{
    return ce_entry_unwrap(arena, bytes, ENTRY_MAGIC, FORMAT, info, NULL, err);
}

bool ce_v1_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                        struct ce_error *err)
{
    struct decoder decoder = {.arena = arena};
    struct ce_entry *whole = &decoder.entry;
    struct ce_cursor cursor;
    bool ok = ce_entry_unwrap(arena, bytes, ENTRY_MAGIC, FORMAT, &whole->info, &cursor, err) &&
              (take_body(&decoder, &cursor) || ce_entry_fail_malformed(err));
    if (ok) {
        ce_entry_encode_file_list(arena, whole);
        ce_entry_gather_spans(arena, whole);
        *entry = (struct ce_entry){.info = whole->info,
                                   .copy_of = "",
                                   .list = whole->list,
                                   .frames = whole->frames,
                                   .spans = whole->spans};
        *whole = *entry;
        ok = ce_entry_decode_file_list(&decoder.scratch, whole, err);
    }
    ce_map_free(&decoder.placed);
    ce_arena_free(&decoder.scratch);
    return ok;
}

/* The head has no fixed size. It lists the members as a table does, and has no bases. */
bool ce_v1_blob_table(const struct ce_buf *head, struct ce_buf *table, uint64_t *first_offset)
{
    struct ce_cursor cursor = ce_cursor_over(head->data, head->size);
    ce_take_magic(&cursor, BLOB_MAGIC, FORMAT);
    const unsigned char *members = cursor.at;
    for (uint64_t count = ce_take_number(&cursor, head->size); count-- && !cursor.bad;) {
        ce_take_section(&cursor);
        ce_take_number(&cursor, UINT64_MAX);
    }
    size_t size = (size_t)(cursor.at - members);
    ce_take_digest(&cursor);
    *first_offset = head->size - ce_cursor_left(&cursor);
    if (cursor.bad || ce_cursor_over_checksummed(head->data, *first_offset).bad)
        return false;
    ce_buf_add_bytes(table, members, size);
    ce_put_number(table, 0);
    ce_put_checksum(table);
    return true;
}
