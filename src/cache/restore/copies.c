#include "copies.h"

#include "cache/format/chunker.h"
#include "cache/repo/entries.h"
#include "cache/repo/repo.h"
#include "cache/tree/recent.h"
#include "candidate.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

struct ce_copies {
    struct ce_cache *cache;
    const struct ce_patterns *paths;
    bool listed;
    struct ce_strings keys;
    size_t loaded;
    struct ce_map
        nodes[CE_RECENT_LIMIT]; /* for each key, from a path to the node with its content */
};

static bool holds_extent(const struct ce_file *file, uint64_t at, const struct ce_extent *extent,
                         char *block)
{
    struct ce_error ignored;
    uint64_t data, hole;
    size_t got;
    if (extent->frame == CE_HOLE)
        return ce_os_find_data(file, at, at + extent->size, &data, &hole, &ignored) &&
               data == at + extent->size;
    if (!ce_os_read(file, at, block, extent->size, &got, &ignored))
        return false;
    struct ce_digest actual = ce_sha256_of(block, got);
    return ce_digest_equal(&actual, &extent->digest);
}

bool ce_file_is_copy(const struct ce_file *file, const struct ce_node *node)
{
    char *block = ce_resize(NULL, CE_MIN(node->stamp.size, CE_CHUNK_MOST), 1);
    bool same = true;
    for (uint64_t i = 0, at = 0; same && i < node->extent_count; at += node->extents[i++].size)
        same = holds_extent(file, at, &node->extents[i], block);
    free(block);
    return same;
}

static bool is_copy(struct ce_arena *arena, const char *path, const struct ce_node *node)
{
    struct ce_error ignored;
    struct ce_stat stat;
    struct ce_file file;
    const char *target;
    if (!ce_os_stat(path, &stat, &ignored))
        return false;
    if (node->kind == CE_NODE_SYMLINK)
        return stat.type == CE_SYMLINK && ce_os_read_link(arena, path, &target, &ignored) &&
               ce_equal(target, node->target);
    if (node->kind != CE_NODE_FILE || stat.type != CE_REGULAR || stat.size != node->stamp.size ||
        !ce_os_open(path, CE_OPEN_READ, &file, &ignored))
        return false;
    bool same = ce_file_is_copy(&file, node);
    ce_os_close_quietly(&file);
    return same;
}

struct ce_copies *ce_copies_new(struct ce_cache *cache, const struct ce_patterns *paths)
{
    struct ce_copies *copies = CE_NEW(cache->arena, struct ce_copies, 1);
    *copies = (struct ce_copies){.cache = cache, .paths = paths};
    return copies;
}

/* An entry that is gone or damaged has no copies. */
static void load(struct ce_copies *copies, const char *key, struct ce_map *by_path)
{
    struct ce_arena *arena = copies->cache->arena;
    struct ce_entry *entry = CE_NEW(arena, struct ce_entry, 1);
    struct ce_error ignored;
    const char *reason;
    if (!ce_candidate_open(copies->cache, key, entry, &reason, &ignored) ||
        !ce_entry_check_packs(copies->cache, entry, &ignored))
        return;
    struct ce_node *nodes = entry->tree.items;
    CE_EACH (node, &entry->tree) {
        if (node->parent != CE_NO_NODE)
            node->path = ce_path_join(arena, nodes[node->parent].path, node->name);
        else if (!ce_patterns_locate(arena, copies->paths, node->name, &node->path, &ignored))
            return;
        ce_map_add(by_path, node->path,
                   node->kind == CE_NODE_HARDLINK ? &nodes[node->original] : node);
    }
}

const char *ce_copies_find(struct ce_copies *copies, const char *path)
{
    if (!copies->listed)
        copies->keys = ce_recent_keys(copies->cache);
    copies->listed = true;
    for (size_t i = 0; i < copies->keys.count; i++) {
        if (i == copies->loaded)
            load(copies, copies->keys.items[i], &copies->nodes[copies->loaded++]);
        const struct ce_node *node = ce_map_get(&copies->nodes[i], path);
        if (node && is_copy(copies->cache->arena, path, node))
            return copies->keys.items[i];
    }
    return NULL;
}

void ce_copies_free(struct ce_copies *copies)
{
    for (size_t i = 0; i < copies->loaded; i++)
        ce_map_free(&copies->nodes[i]);
}
