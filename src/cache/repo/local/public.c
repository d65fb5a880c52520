#include "public.h"

#include "cache/repo/entry/names.h"
#include "cache/storage/access.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define ALL_READ 0044u
#define ALL_ENTER 0011u

static bool grants(const char *path, uint32_t rights)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat_target(path, &stat, &ignored) && (stat.mode & rights) == rights;
}

static bool has_public_modes(const struct ce_tree *tree)
{
    CE_EACH (node, tree) {
        uint32_t rights = ce_node_is_folder(node) ? ALL_READ | ALL_ENTER : ALL_READ;
        if (!node->target && (node->mode & rights) != rights)
            return false;
    }
    return true;
}

static bool all_can_enter(struct ce_arena *arena, const char *folder)
{
    for (const char *child = ""; !ce_equal(folder, child);
         folder = ce_path_parent(arena, child = folder))
        if (!grants(folder, ALL_ENTER))
            return false;
    return true;
}

/* A walk follows the links that a pattern spells out, which may lead into a private folder. So the
 * way is checked to each root, and to each folder that a pattern passes through. */
static bool all_can_reach(struct ce_arena *arena, const struct ce_tree *tree,
                          const struct ce_strings *patterns)
{
    CE_EACH (node, tree) {
        bool named = node->parent == CE_NO_NODE;
        CE_EACH (pattern, patterns)
            named = named || (*pattern[0] != '!' && strstr(*pattern, node->name));
        if (named &&
            !all_can_enter(arena, ce_path_parent(arena, ce_resolve_path(arena, node->path))))
            return false;
    }
    return true;
}

static void release_packs(struct ce_cache *cache, const struct ce_packs *packs)
{
    CE_EACH (pack, packs)
        ce_store_release_file(ce_cache_path(cache, ce_pack_object(cache->arena, *pack)));
}

void ce_entry_release_if_public(struct ce_cache *cache, const struct ce_entry *entry,
                                const struct ce_packs *fresh)
{
    struct ce_arena *arena = cache->arena;
    if (cache->remote || !grants(cache->root, ALL_ENTER) || !has_public_modes(&entry->tree) ||
        !has_public_modes(&entry->inputs) ||
        !all_can_reach(arena, &entry->tree, &entry->patterns) ||
        !all_can_reach(arena, &entry->inputs, &(struct ce_strings){0}))
        return;
    const char *name = ce_entry_name(arena, entry->info.key, false);
    release_packs(cache, fresh);
    ce_store_release_file(ce_cache_path(cache, ce_object_name(arena, CE_ENTRIES, name)));
}

void ce_packs_release_if_public(struct ce_cache *cache, const struct ce_packs *copied,
                                const struct ce_packs *fresh)
{
    if (cache->remote)
        return;
    CE_EACH (pack, copied)
        if (!grants(ce_cache_path(cache, ce_pack_object(cache->arena, *pack)), ALL_READ))
            return;
    release_packs(cache, fresh);
}
