/* Encodes and decodes a file list. It holds nothing about where chunks are, and few positions, so a
 * change to one file changes few of its bytes. */
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "entry.h"
#include "fields.h"
#include "pack.h"

#include <assert.h>
#include <stdlib.h>

#define NAME_LIMIT 1023
#define PATTERN_COUNT_LIMIT 1000
#define LINK_TARGET_LIMIT 4095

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
    count_files(entry);
}

/* The folders that the next node may be in, outermost first. */
struct ancestry {
    struct {
        uint32_t index;
        size_t path_size;
        const char *last_child;
    } folders[CE_DEPTH_LIMIT];
    size_t depth;
};

void ce_take_extent_count(struct ce_cursor *body, const struct ce_cursor *digests,
                          struct ce_arena *arena, bool is_input, struct ce_node *node)
{
    /* Holes never adjoin, so at least every other extent has a digest. */
    uint64_t most = is_input ? 1 : ce_cursor_left(digests) / sizeof(struct ce_digest) * 2 + 1;
    node->extent_count = (uint32_t)ce_take_number(body, most);
    node->extents = CE_NEW(arena, struct ce_extent, node->extent_count);
}

void ce_take_extent(struct ce_cursor *body, struct ce_cursor *digests, struct ce_node *node,
                    uint32_t index)
{
    struct ce_extent *extent = &node->extents[index];
    uint64_t number = ce_take_number(body, (CE_FILE_SIZE_LIMIT - node->state.size) * 2 + 1);
    node->state.size += extent->size = number >> 1;
    if (number & 1) {
        extent->frame = CE_HOLE;
        body->bad |= index && extent[-1].frame == CE_HOLE;
    } else {
        extent->digest = ce_take_digest(digests);
        body->bad |= digests->bad;
    }
}

void ce_take_node_details(struct ce_cursor *body, struct ce_arena *arena, uint64_t *time,
                          struct ce_node *node)
{
    node->name = ce_take_text(body, arena, CE_PATH_LIMIT);
    node->mode = (uint16_t)ce_take_number(body, 07777);
    *time += (uint64_t)ce_take_signed(body);
    node->state.modified = (int64_t)*time;
    if (node->kind == CE_NODE_SYMLINK) {
        node->target = ce_take_text(body, arena, LINK_TARGET_LIMIT);
        body->bad |= !*node->target;
    }
}

void ce_take_paths(struct ce_cursor *body, struct ce_arena *arena, struct ce_entry *entry)
{
    entry->folder = ce_take_text(body, arena, 8 * (size_t)CE_PATH_LIMIT);
    for (uint64_t count = ce_take_number(body, PATTERN_COUNT_LIMIT); count--;)
        CE_PUSH(arena, &entry->patterns, ce_take_text(body, arena, 4 * (size_t)CE_PATH_LIMIT));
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

static void take_tree(struct ce_cursor *body, struct ce_cursor *digests, struct ce_arena *arena,
                      struct ce_tree *tree, bool is_input)
{
    struct ancestry ancestry;
    uint64_t time = 0, count = ce_take_number(body, CE_NODE_LIMIT);
    ancestry.depth = 0;
    for (uint32_t index = 0; index < count && !body->bad; index++) {
        struct ce_node node = {.kind = (uint8_t)ce_take_number(body, CE_NODE_HARDLINK)};
        uint64_t depth = ce_take_number(body, ancestry.depth);
        node.parent = depth ? ancestry.folders[depth - 1].index : CE_NO_NODE;
        ce_take_node_details(body, arena, &time, &node);
        if (node.kind == CE_NODE_FILE) {
            ce_take_extent_count(body, digests, arena, is_input, &node);
            for (uint32_t i = 0; i < node.extent_count && !body->bad; i++)
                ce_take_extent(body, digests, &node, i);
        } else if (node.kind == CE_NODE_HARDLINK) {
            node.original = index - (uint32_t)ce_take_number(body, index);
            body->bad |= node.original == index || tree->items[node.original].kind != CE_NODE_FILE;
        }
        body->bad |= !fits_tree(&ancestry, &node, index);
        CE_PUSH(arena, tree, node);
    }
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
    assert(entry->list.bytes && !entry->tree.count);
    struct ce_digest actual = ce_sha256_of(entry->list.bytes, entry->list.size);
    if (!ce_digest_equal(&actual, &entry->list.digest))
        return ce_fail(err, CE_INTEGRITY, "its list of files has wrong bytes");
    struct ce_cursor digests = ce_cursor_over(entry->list.bytes, entry->list.size);
    struct ce_cursor body = ce_take_section(&digests);
    ce_take_paths(&body, arena, entry);
    entry->attributes = ce_take_attributes(&body, arena);
    take_tree(&body, &digests, arena, &entry->tree, false);
    take_tree(&body, &digests, arena, &entry->inputs, true);
    if (!ce_cursor_is_done(&body) || !ce_cursor_is_done(&digests))
        return ce_entry_fail_malformed(err);
    return locate(entry, true, err);
}

void ce_tree_set_stored_paths(struct ce_arena *arena, struct ce_tree *tree)
{
    CE_EACH (node, tree)
        node->path = node->parent == CE_NO_NODE
                         ? node->name
                         : ce_path_join(arena, tree->items[node->parent].path, node->name);
}
