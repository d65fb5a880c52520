/* Encodes a file list. It holds nothing about where chunks are, and few positions, so a change to
 * one file changes few of its bytes. */
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "entry.h"
#include "fields.h"
#include "pack.h"

#include <assert.h>
#include <stdlib.h>
#include <zstd.h>

#define NAME_LIMIT 1023
#define PATTERN_COUNT_LIMIT 1000
#define LINK_TARGET_LIMIT 4095
/* Real bodies of version 1 compress to a tenth. This keeps a small one from claiming much memory.
 */
#define EXPANSION_LIMIT 1000

/* Digests do not compress, and among the other fields they would keep those from compressing. */
struct sections {
    struct ce_buf digests;
    struct ce_buf body;
};

static void put_extents(const struct ce_node *node, struct sections *out)
{
    ce_put_number(&out->body, node->extent_count);
    for (uint32_t i = 0; i < node->extent_count; i++) {
        const struct ce_extent *extent = &node->extents[i];
        ce_put_number(&out->body, extent->size << 1 | (extent->frame == CE_HOLE));
        if (extent->frame != CE_HOLE)
            ce_put_digest(&out->digests, &extent->digest);
    }
}

static void put_tree(const struct ce_tree *tree, struct sections *out)
{
    uint32_t *depths = ce_resize(NULL, tree->count, sizeof *depths);
    uint64_t time = 0;
    ce_put_number(&out->body, tree->count);
    for (size_t i = 0; i < tree->count; i++) {
        const struct ce_node *node = &tree->items[i];
        depths[i] = node->parent == CE_NO_NODE ? 0 : depths[node->parent] + 1;
        ce_put_number(&out->body, node->kind);
        ce_put_number(&out->body, depths[i]);
        ce_put_text(&out->body, node->name);
        ce_put_number(&out->body, node->mode);
        ce_put_signed(&out->body, (int64_t)((uint64_t)node->state.modified - time));
        time = (uint64_t)node->state.modified;
        if (node->kind == CE_NODE_FILE)
            put_extents(node, out);
        else if (node->kind == CE_NODE_SYMLINK)
            ce_put_text(&out->body, node->target);
        else if (node->kind == CE_NODE_HARDLINK)
            ce_put_number(&out->body, i - node->original);
    }
    free(depths);
}

static void count_files(struct ce_entry *entry)
{
    entry->info.files = entry->info.bytes = 0;
    CE_EACH (node, &entry->tree) {
        entry->info.files += !ce_node_is_folder(node);
        entry->info.bytes += node->kind == CE_NODE_FILE ? node->state.size : 0;
    }
}

void ce_entry_encode_file_list(struct ce_arena *arena, struct ce_entry *entry)
{
    struct sections out = {0};
    struct ce_buf bytes = {0};
    ce_put_text(&out.body, entry->folder);
    ce_put_number(&out.body, entry->patterns.count);
    CE_EACH (pattern, &entry->patterns)
        ce_put_text(&out.body, *pattern);
    ce_put_attributes(&out.body, &entry->attributes);
    put_tree(&entry->tree, &out);
    put_tree(&entry->inputs, &out);

    ce_put_number(&bytes, out.body.size);
    ce_buf_add_bytes(&bytes, out.body.data, out.body.size);
    ce_buf_add_bytes(&bytes, out.digests.data, out.digests.size);
    ce_buf_free(&out.body);
    ce_buf_free(&out.digests);
    entry->list =
        (struct ce_file_list){.digest = ce_sha256_of(bytes.data, bytes.size), .size = bytes.size};
    entry->list.bytes = ce_buf_finish(&bytes, arena);
    entry->legacy = false;
    count_files(entry);
}

/* Decodes a file list, and the body of version 1, which has nearly the same fields. */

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

/* Version 1 gives each extent's place beside its size. */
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

static void take_extents(struct decoder *decoder, struct ce_node *node, bool is_input)
{
    /* Holes never adjoin, so at least every other extent has a digest. */
    uint64_t most =
        is_input ? 1 : ce_cursor_left(&decoder->digests) / sizeof(struct ce_digest) * 2 + 1;
    node->extent_count = (uint32_t)ce_take_number(&decoder->body, most);
    node->extents = CE_NEW(decoder->arena, struct ce_extent, node->extent_count);
    for (uint32_t i = 0; i < node->extent_count && !decoder->body.bad; i++) {
        struct ce_extent *extent = &node->extents[i];
        uint64_t number =
            ce_take_number(&decoder->body, (CE_FILE_SIZE_LIMIT - node->state.size) * 2 + 1);
        node->state.size += extent->size = number >> 1;
        if (number & 1) {
            extent->frame = CE_HOLE;
            decoder->body.bad |= i && extent[-1].frame == CE_HOLE;
            continue;
        }
        extent->digest = ce_take_digest(&decoder->digests);
        decoder->body.bad |= decoder->digests.bad;
        if (decoder->entry->legacy && !is_input)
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

/* Version 1 gives the distance back to the parent, and version 2 the node's depth. */
static uint32_t take_parent(struct decoder *decoder, const struct ancestry *ancestry,
                            uint32_t index)
{
    bool legacy = decoder->entry->legacy;
    uint32_t number = (uint32_t)ce_take_number(&decoder->body, legacy ? index : ancestry->depth);
    if (!number)
        return CE_NO_NODE;
    return legacy ? index - number : ancestry->folders[number - 1].index;
}

/* Version 1 gives the index of a hard link's file, and version 2 the distance back to it. */
static uint32_t take_original(struct decoder *decoder, const struct ce_tree *tree)
{
    uint32_t index = (uint32_t)tree->count;
    uint32_t number = (uint32_t)ce_take_number(&decoder->body, index);
    uint32_t original = decoder->entry->legacy ? number : index - number;
    decoder->body.bad |= original == index || tree->items[original].kind != CE_NODE_FILE;
    return original;
}

static void take_tree(struct decoder *decoder, struct ce_tree *tree, bool is_input)
{
    struct ce_cursor *body = &decoder->body;
    struct ancestry ancestry;
    uint64_t time = 0, count = ce_take_number(body, CE_NODE_LIMIT);
    ancestry.depth = 0;
    for (uint32_t index = 0; index < count && !body->bad; index++) {
        struct ce_node node = {.kind = (uint8_t)ce_take_number(body, CE_NODE_HARDLINK)};
        node.parent = take_parent(decoder, &ancestry, index);
        node.name = ce_take_text(body, decoder->arena, CE_PATH_LIMIT);
        node.mode = (uint16_t)ce_take_number(body, 07777);
        time += (uint64_t)ce_take_signed(body);
        node.state.modified = (int64_t)time;
        if (node.kind == CE_NODE_FILE) {
            take_extents(decoder, &node, is_input);
        } else if (node.kind == CE_NODE_SYMLINK) {
            node.target = ce_take_text(body, decoder->arena, LINK_TARGET_LIMIT);
            body->bad |= !*node.target;
        } else if (node.kind == CE_NODE_HARDLINK) {
            node.original = take_original(decoder, tree);
        }
        body->bad |= !fits_tree(&ancestry, &node, index);
        CE_PUSH(decoder->arena, tree, node);
    }
}

static bool take_body(struct decoder *decoder)
{
    struct ce_cursor *body = &decoder->body;
    struct ce_arena *arena = decoder->arena;
    struct ce_entry *entry = decoder->entry;
    entry->folder = ce_take_text(body, arena, 8 * (size_t)CE_PATH_LIMIT);
    for (uint64_t count = ce_take_number(body, PATTERN_COUNT_LIMIT); count--;)
        CE_PUSH(arena, &entry->patterns, ce_take_text(body, arena, 4 * (size_t)CE_PATH_LIMIT));
    if (entry->legacy)
        ce_take_legacy_frames(body, arena, &entry->frames);
    else
        entry->attributes = ce_take_attributes(body, arena);
    take_tree(decoder, &entry->tree, false);
    take_tree(decoder, &entry->inputs, true);
    return ce_cursor_is_done(body) && ce_cursor_is_done(&decoder->digests);
}

/* Reads a size, and returns a cursor over that many bytes. */
static struct ce_cursor take_section(struct ce_cursor *cursor)
{
    size_t size = ce_take_number(cursor, ce_cursor_left(cursor));
    const void *bytes = ce_take_bytes(cursor, size);
    return ce_cursor_over(bytes, bytes ? size : 0);
}

bool ce_take_legacy_body(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_entry *entry)
{
    struct decoder decoder = {.arena = arena, .entry = entry, .digests = take_section(cursor)};
    uint64_t limit = CE_MIB + ce_cursor_left(cursor) * EXPANSION_LIMIT;
    size_t size = ce_take_number(cursor, CE_MIN(limit, CE_ENTRY_LIMIT));
    struct ce_buf body = {0};
    bool ok = !cursor->bad && ZSTD_decompress(ce_buf_extend(&body, size), size, cursor->at,
                                              ce_cursor_left(cursor)) == size;
    decoder.body = ce_cursor_over(body.data, body.size);
    ok = ok && take_body(&decoder);
    ce_buf_free(&body);
    return ok;
}

static bool locate(struct ce_entry *entry, bool whole, struct ce_error *err)
{
    struct ce_span_walk walk = {.spans = &entry->spans};
    ce_spans_scatter(&walk, entry->list.chunks, entry->list.chunk_count);
    CE_EACH (node, &entry->tree)
        ce_spans_scatter(&walk, node->extents, node->extent_count);
    ce_map_free(&walk.seen);
    return (!walk.bad && (!whole || walk.next == entry->spans.count)) ||
           ce_fail(err, CE_INTEGRITY, "it is malformed, with locations that do not fit its chunks");
}

bool ce_entry_locate_file_list(struct ce_entry *entry, struct ce_error *err)
{
    return locate(entry, false, err);
}

bool ce_entry_decode_file_list(struct ce_arena *arena, struct ce_entry *entry, struct ce_error *err)
{
    assert(!entry->legacy && entry->list.bytes && !entry->tree.count);
    struct ce_digest actual = ce_sha256_of(entry->list.bytes, entry->list.size);
    if (!ce_digest_equal(&actual, &entry->list.digest))
        return ce_fail(err, CE_INTEGRITY, "its list of files has wrong bytes");
    struct ce_cursor cursor = ce_cursor_over(entry->list.bytes, entry->list.size);
    struct decoder decoder = {.arena = arena, .entry = entry, .body = take_section(&cursor)};
    decoder.digests = cursor;
    if (!take_body(&decoder))
        return ce_fail(err, CE_INTEGRITY,
                       "it is malformed, with a name, a link or a size that no tree can have");
    return locate(entry, true, err);
}

void ce_tree_set_stored_paths(struct ce_arena *arena, struct ce_tree *tree)
{
    CE_EACH (node, tree)
        node->path = node->parent == CE_NO_NODE
                         ? node->name
                         : ce_path_join(arena, tree->items[node->parent].path, node->name);
}
