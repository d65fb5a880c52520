#include "copies.h"

#include "cache/repo/entries.h"
#include "cache/repo/index.h"
#include "cache/repo/repo.h"
#include "candidate.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "plan.h"

/* Each look at an entry may cost a request. */
#define RECENT_LIMIT 8

struct ce_copies {
    struct ce_cache *cache;
    const struct ce_patterns *paths;
    bool listed;
    struct ce_strings keys;
    size_t loaded;
    struct ce_map nodes[RECENT_LIMIT]; /* for each key, from a path to the node with its content */
};

static const char *note_name(struct ce_arena *arena)
{
    struct ce_error ignored;
    const char *folder;
    return ce_format(arena, "recent\n%s",
                     ce_os_current_folder(arena, &folder, &ignored) ? folder : "");
}

/* The note has one key on each line, the latest first. */
static struct ce_strings recent_keys(struct ce_cache *cache)
{
    struct ce_buf bytes = {0};
    ce_index_begin(ce_cache_notes(cache), false);
    ce_index_load(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    ce_index_end(ce_cache_notes(cache));
    struct ce_strings keys = ce_words(cache->arena, ce_buf_finish(&bytes, cache->arena), "\n");
    keys.count = CE_MIN(keys.count, RECENT_LIMIT);
    return keys;
}

void ce_copies_note(struct ce_cache *cache, const char *stored_key)
{
    struct ce_strings keys = recent_keys(cache);
    struct ce_buf bytes = {0};
    if (keys.count && ce_equal(keys.items[0], stored_key))
        return;
    ce_buf_add(&bytes, stored_key);
    CE_EACH (key, &keys)
        if (!ce_equal(*key, stored_key))
            ce_buf_add(&bytes, ce_format(cache->arena, "\n%s", *key));
    ce_index_begin(ce_cache_notes(cache), true);
    ce_index_store(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    ce_index_end(ce_cache_notes(cache));
    ce_buf_free(&bytes);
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
        copies->keys = recent_keys(copies->cache);
    copies->listed = true;
    for (size_t i = 0; i < copies->keys.count; i++) {
        if (i == copies->loaded)
            load(copies, copies->keys.items[i], &copies->nodes[copies->loaded++]);
        const struct ce_node *node = ce_map_get(&copies->nodes[i], path);
        if (node && ce_restore_is_copy(copies->cache->arena, node, path))
            return copies->keys.items[i];
    }
    return NULL;
}

void ce_copies_free(struct ce_copies *copies)
{
    for (size_t i = 0; i < copies->loaded; i++)
        ce_map_free(&copies->nodes[i]);
}
