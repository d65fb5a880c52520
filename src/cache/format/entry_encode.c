#include "entry.h"

#include "cudaenv/base/encoding.h"
#include "cudaenv/base/map.h"
#include "entry_format.h"

#include <stdlib.h>
#include <zstd.h>

/* Digests do not compress, and among the rest they would keep it from compressing well. */
struct sections {
    struct ce_buf digests;
    struct ce_buf body;
};

static void put_frames(struct ce_arena *arena, struct ce_entry *entry, struct sections *out)
{
    struct ce_map numbers = {0};
    struct ce_buf frames = {0};
    size_t *slots = CE_NEW(arena, size_t, entry->frames.count);
    entry->packs = (struct ce_packs){0};
    entry->info.stored = 0;
    for (size_t i = 0; i < entry->frames.count; i++) {
        const struct ce_frame *frame = &entry->frames.items[i];
        slots[i] = entry->packs.count;
        const size_t *number =
            ce_map_insert(&numbers, &frame->pack->name, sizeof frame->pack->name, &slots[i]);
        if (!number)
            CE_PUSH(arena, &entry->packs, frame->pack);
        ce_put_number(&frames, number ? *number : slots[i]);
        ce_put_number(&frames, frame->offset);
        ce_put_number(&frames, frame->size);
        ce_put_number(&frames, frame->raw_size);
        ce_put_digest(&frames, &frame->digest);
        entry->info.stored += frame->size;
    }
    ce_put_number(&out->body, entry->packs.count);
    CE_EACH (pack, &entry->packs) {
        ce_put_digest(&out->body, &(*pack)->name);
        ce_put_number(&out->body, (*pack)->size);
    }
    ce_put_number(&out->body, entry->frames.count);
    ce_buf_add_bytes(&out->body, frames.data, frames.size);
    ce_buf_free(&frames);
    ce_map_free(&numbers);
}

/* Most extents start where the one before ended, which takes one byte to say. */
static void put_extents(const struct ce_node *node, struct ce_extent *last, bool located,
                        struct sections *out)
{
    ce_put_number(&out->body, node->extent_count);
    for (const struct ce_extent *extent = node->extents;
         extent && extent < node->extents + node->extent_count; extent++) {
        ce_put_number(&out->body, extent->size << 1 | (extent->frame == CE_HOLE));
        if (extent->frame == CE_HOLE)
            continue;
        ce_put_digest(&out->digests, &extent->digest);
        if (!located)
            continue;
        bool follows = extent->frame == last->frame && extent->offset == last->offset + last->size;
        ce_put_number(&out->body, follows ? 0 : (uint64_t)extent->frame + 1);
        if (!follows)
            ce_put_number(&out->body, extent->offset);
        *last = *extent;
    }
}

static void put_tree(const struct ce_tree *tree, bool located, struct sections *out)
{
    struct ce_extent last = {0};
    uint64_t time = 0;
    ce_put_number(&out->body, tree->count);
    CE_EACH (node, tree) {
        uint64_t index = (uint64_t)(node - tree->items);
        ce_put_number(&out->body, node->kind);
        ce_put_number(&out->body, node->parent == CE_NO_NODE ? 0 : index - node->parent);
        ce_put_text(&out->body, node->name);
        ce_put_number(&out->body, node->mode);
        ce_put_signed(&out->body, (int64_t)((uint64_t)node->stamp.modified - time));
        time = (uint64_t)node->stamp.modified;
        if (node->kind == CE_NODE_FILE)
            put_extents(node, &last, located, out);
        else if (node->kind == CE_NODE_SYMLINK)
            ce_put_text(&out->body, node->target);
        else if (node->kind == CE_NODE_HARDLINK)
            ce_put_number(&out->body, node->original);
    }
}

static void put_header(struct ce_entry *entry, struct ce_buf *bytes)
{
    struct ce_entry_info *info = &entry->info;
    info->files = info->bytes = 0;
    CE_EACH (node, &entry->tree) {
        info->files += !ce_node_is_folder(node);
        info->bytes += node->kind == CE_NODE_FILE ? node->stamp.size : 0;
    }
    ce_buf_add(bytes, CE_ENTRY_MAGIC);
    ce_put_number(bytes, CE_ENTRY_FORMAT);
    struct ce_buf fields = {0};
    ce_put_text(&fields, info->key);
    ce_put_signed(&fields, info->created);
    ce_put_number(&fields, info->files);
    ce_put_number(&fields, info->bytes);
    ce_put_number(&fields, info->stored);
    ce_put_number(bytes, fields.size);
    ce_buf_add_bytes(bytes, fields.data, fields.size);
    ce_put_checksum(bytes);
    ce_buf_free(&fields);
}

void ce_entry_encode(struct ce_arena *arena, struct ce_entry *entry, struct ce_buf *bytes)
{
    struct sections out = {0};
    ce_put_text(&out.body, entry->folder);
    ce_put_number(&out.body, entry->patterns.count);
    CE_EACH (pattern, &entry->patterns)
        ce_put_text(&out.body, *pattern);
    put_frames(arena, entry, &out);
    put_tree(&entry->tree, true, &out);
    put_tree(&entry->inputs, false, &out);

    put_header(entry, bytes);
    ce_put_number(bytes, out.digests.size);
    ce_buf_add_bytes(bytes, out.digests.data, out.digests.size);
    ce_buf_free(&out.digests);
    ce_put_number(bytes, out.body.size);
    size_t start = bytes->size, room = ZSTD_compressBound(out.body.size);
    size_t size = ZSTD_compress(ce_buf_extend(bytes, room), room, out.body.data, out.body.size, 1);
    if (ZSTD_isError(size))
        abort();
    ce_buf_truncate(bytes, start + size);
    ce_put_checksum(bytes);
    ce_buf_free(&out.body);
}
