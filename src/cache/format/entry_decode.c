/* Entries come from other machines, so nothing in one is believed unchecked. */
#include "entry.h"

#include "chunker.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "entry_format.h"

#include <zstd.h>

#define NAME_LIMIT 1023
/* Real bodies compress to a tenth. This keeps a small entry from claiming much memory. */
#define EXPANSION_LIMIT 1000

struct decoder {
    struct ce_arena *arena;
    struct ce_entry *entry;
    struct ce_cursor body;
    struct ce_cursor digests;
    struct ce_extent last;
};

/* The folders that the next node may be in, outermost first. */
struct ancestry {
    struct {
        uint32_t index;
        size_t path_size;
        const char *last_child;
    } folders[CE_DEPTH_LIMIT];
    size_t depth;
};

static bool take_header(struct ce_arena *arena, struct ce_cursor *cursor,
                        struct ce_entry_info *info, struct ce_error *err)
{
    const unsigned char *start = cursor->at;
    const void *magic = ce_take_bytes(cursor, CE_ENTRY_MAGIC_SIZE);
    uint64_t format = ce_take_number(cursor, UINT64_MAX);
    size_t size = ce_take_number(cursor, CE_ENTRY_HEADER_LIMIT);
    const void *bytes = ce_take_bytes(cursor, size);
    if (!ce_take_bytes(cursor, sizeof(struct ce_digest)) ||
        memcmp(magic, CE_ENTRY_MAGIC, CE_ENTRY_MAGIC_SIZE) != 0 ||
        ce_cursor_over_checksummed(start, (size_t)(cursor->at - start)).bad)
        return ce_fail(err, CE_INTEGRITY, "its header is damaged");
    if (format != CE_ENTRY_FORMAT) {
        ce_error_set(err, CE_UNSUPPORTED, "it was written by a later cudaenv");
        return ce_hint(err, "update cudaenv");
    }
    struct ce_cursor fields = ce_cursor_over(bytes, size);
    *info = (struct ce_entry_info){.key = ce_take_text(&fields, arena, CE_KEY_LIMIT)};
    info->used = info->created = ce_take_signed(&fields);
    info->files = ce_take_number(&fields, CE_NODE_LIMIT);
    info->bytes = ce_take_number(&fields, INT64_MAX);
    info->stored = ce_take_number(&fields, INT64_MAX);
    return (!fields.bad && ce_entry_key_is_valid(info->key)) ||
           ce_fail(err, CE_INTEGRITY, "its header is malformed");
}

bool ce_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                            struct ce_entry_info *info, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(bytes->data, bytes->size);
    return take_header(arena, &cursor, info, err);
}

static void take_frames(struct decoder *decoder)
{
    struct ce_cursor *body = &decoder->body;
    struct ce_entry *entry = decoder->entry;
    for (uint64_t count = ce_take_number(body, CE_NODE_LIMIT); count-- && !body->bad;) {
        struct ce_pack *pack = CE_NEW(decoder->arena, struct ce_pack, 1);
        pack->name = ce_take_digest(body);
        pack->size = ce_take_number(body, CE_PACK_LIMIT);
        CE_PUSH(decoder->arena, &entry->packs, pack);
    }
    for (uint64_t count = ce_take_number(body, entry->packs.count ? CE_NODE_LIMIT : 0);
         count-- && !body->bad;) {
        struct ce_frame frame = {
            .pack = entry->packs.items[ce_take_number(body, entry->packs.count - 1)]};
        frame.offset = ce_take_number(body, frame.pack->size);
        frame.size =
            (uint32_t)ce_take_number(body, CE_MIN(frame.pack->size - frame.offset, CE_FRAME_LIMIT));
        frame.raw_size = (uint32_t)ce_take_number(body, CE_FRAME_LIMIT);
        frame.digest = ce_take_digest(body);
        body->bad |= !frame.size;
        CE_PUSH(decoder->arena, &entry->frames, frame);
    }
}

static void take_location(struct decoder *decoder, struct ce_extent *extent)
{
    const struct ce_frames *frames = &decoder->entry->frames;
    uint64_t number = ce_take_number(&decoder->body, frames->count);
    extent->frame = number ? (uint32_t)number - 1 : decoder->last.frame;
    extent->offset = (uint32_t)(number ? ce_take_number(&decoder->body, CE_FRAME_LIMIT)
                                       : decoder->last.offset + decoder->last.size);
    decoder->body.bad |= extent->frame >= frames->count || !extent->size ||
                         extent->size > CE_CHUNK_MOST ||
                         extent->offset + extent->size > frames->items[extent->frame].raw_size;
    decoder->last = *extent;
}

static void take_extents(struct decoder *decoder, struct ce_node *node, bool located)
{
    /* Holes never adjoin, so at most every other extent is without a digest. */
    uint64_t most =
        located ? ce_cursor_left(&decoder->digests) / sizeof(struct ce_digest) * 2 + 1 : 1;
    node->extent_count = (uint32_t)ce_take_number(&decoder->body, most);
    node->extents = CE_NEW(decoder->arena, struct ce_extent, node->extent_count);
    for (uint32_t i = 0; i < node->extent_count && !decoder->body.bad; i++) {
        struct ce_extent *extent = &node->extents[i];
        uint64_t number =
            ce_take_number(&decoder->body, (CE_FILE_SIZE_LIMIT - node->stamp.size) * 2 + 1);
        node->stamp.size += extent->size = number >> 1;
        if (number & 1) {
            extent->frame = CE_HOLE;
            decoder->body.bad |= i && extent[-1].frame == CE_HOLE;
            continue;
        }
        extent->digest = ce_take_digest(&decoder->digests);
        decoder->body.bad |= decoder->digests.bad;
        if (located)
            take_location(decoder, extent);
    }
}

/* Names in strict order cannot repeat, so nothing can be both a link and a folder. */
static bool fits_tree(struct ancestry *ancestry, const struct ce_node *node, uint32_t index)
{
    size_t path_size = strlen(node->name);
    while (ancestry->depth && ancestry->folders[ancestry->depth - 1].index != node->parent)
        ancestry->depth--;
    if (node->parent != CE_NO_NODE) {
        if (!ancestry->depth || strchr(node->name, '/') || !ce_path_is_plain(node->name) ||
            path_size > NAME_LIMIT ||
            strcmp(ancestry->folders[ancestry->depth - 1].last_child, node->name) >= 0)
            return false;
        ancestry->folders[ancestry->depth - 1].last_child = node->name;
        path_size += ancestry->folders[ancestry->depth - 1].path_size + 1;
    }
    if (!*node->name || path_size > 2 * (size_t)CE_PATH_LIMIT ||
        (ce_node_is_folder(node) && ancestry->depth == CE_DEPTH_LIMIT))
        return false;
    if (ce_node_is_folder(node)) {
        ancestry->folders[ancestry->depth].index = index;
        ancestry->folders[ancestry->depth].path_size = path_size;
        ancestry->folders[ancestry->depth++].last_child = "";
    }
    return true;
}

static void take_tree(struct decoder *decoder, struct ce_tree *tree, bool located)
{
    struct ce_cursor *body = &decoder->body;
    struct ancestry ancestry;
    uint64_t time = 0, count = ce_take_number(body, CE_NODE_LIMIT);
    ancestry.depth = 0;
    for (uint32_t index = 0; index < count && !body->bad; index++) {
        struct ce_node node = {.kind = (uint8_t)ce_take_number(body, CE_NODE_HARDLINK)};
        uint32_t distance = (uint32_t)ce_take_number(body, index);
        node.parent = distance ? index - distance : CE_NO_NODE;
        node.name = ce_take_text(body, decoder->arena, CE_PATH_LIMIT);
        node.mode = (uint16_t)ce_take_number(body, 07777);
        node.stamp.modified = (int64_t)(time += (uint64_t)ce_take_signed(body));
        if (node.kind == CE_NODE_FILE) {
            take_extents(decoder, &node, located);
        } else if (node.kind == CE_NODE_SYMLINK) {
            node.target = ce_take_text(body, decoder->arena, 4095);
            body->bad |= !*node.target;
        } else if (node.kind == CE_NODE_HARDLINK) {
            node.original = (uint32_t)ce_take_number(body, index);
            body->bad |= node.original == index || tree->items[node.original].kind != CE_NODE_FILE;
        }
        body->bad |= !fits_tree(&ancestry, &node, index);
        CE_PUSH(decoder->arena, tree, node);
    }
}

static bool take_body(struct decoder *decoder)
{
    decoder->entry->folder =
        ce_take_text(&decoder->body, decoder->arena, 8 * (size_t)CE_PATH_LIMIT);
    for (uint64_t count = ce_take_number(&decoder->body, 1000); count--;)
        CE_PUSH(decoder->arena, &decoder->entry->patterns,
                ce_take_text(&decoder->body, decoder->arena, 4 * (size_t)CE_PATH_LIMIT));
    take_frames(decoder);
    take_tree(decoder, &decoder->entry->tree, true);
    take_tree(decoder, &decoder->entry->inputs, false);
    return !decoder->body.bad && !ce_cursor_left(&decoder->body) &&
           !ce_cursor_left(&decoder->digests);
}

bool ce_entry_decode(struct ce_arena *arena, const struct ce_buf *bytes, struct ce_entry *entry,
                     struct ce_error *err)
{
    *entry = (struct ce_entry){0};
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    if (!ce_entry_decode_header(arena, bytes, &entry->info, err))
        return false;
    if (!take_header(arena, &cursor, &entry->info, err))
        return ce_fail(err, CE_INTEGRITY, "it has wrong bytes or is cut short");
    size_t size = ce_take_number(&cursor, ce_cursor_left(&cursor));
    struct decoder decoder = {
        .arena = arena,
        .entry = entry,
        .digests = ce_cursor_over(ce_take_bytes(&cursor, size), cursor.bad ? 0 : size)};
    size = ce_take_number(
        &cursor, CE_MIN(CE_MIB + ce_cursor_left(&cursor) * EXPANSION_LIMIT, CE_ENTRY_LIMIT));
    struct ce_buf body = {0};
    bool ok = !cursor.bad && ZSTD_decompress(ce_buf_extend(&body, size), size, cursor.at,
                                             ce_cursor_left(&cursor)) == size;
    decoder.body = ce_cursor_over(body.data, body.size);
    ok = ok && take_body(&decoder);
    ce_buf_free(&body);
    return ok || ce_fail(err, CE_INTEGRITY,
                         "it is malformed, with a name, a link or a size that no tree can have");
}

void ce_tree_set_stored_paths(struct ce_arena *arena, struct ce_tree *tree)
{
    CE_EACH (node, tree)
        node->path = node->parent == CE_NO_NODE
                         ? node->name
                         : ce_path_join(arena, tree->items[node->parent].path, node->name);
}
