/* Encodes a file list. It holds nothing about where chunks are, and few positions, so a change to
 * one file changes few of its bytes. */
#include "attributes.h"
#include "cache/format/entry.h"

#include <stdlib.h>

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
        ce_put_signed(&out->body, (int64_t)((uint64_t)node->stamp.modified - time));
        time = (uint64_t)node->stamp.modified;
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
        entry->info.bytes += node->kind == CE_NODE_FILE ? node->stamp.size : 0;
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
