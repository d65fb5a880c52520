#include "scan.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "inputs.h"
#include "location.h"
#include "walk.h"
#include "windows_compat.h"

static void warn_of_outside_link(const struct ce_context *context,
                                 const struct ce_patterns *patterns, const struct ce_tree *tree)
{
    CE_EACH (node, tree) {
        if (node->target && !ce_patterns_hold_link(patterns, node->path, node->target)) {
            ce_log(context, CE_NOTICE,
                   "%s links to %s, outside the paths; restoring this entry will need "
                   "--allow-outside-links",
                   node->path, node->target);
            return;
        }
    }
}

/* The links of an archive are never followed, since they could lead to any file of this machine. */
static bool point_into_archive(struct ce_arena *arena, const char *unpacked,
                               struct ce_patterns *patterns, struct ce_error *err)
{
    CE_EACH (pattern, patterns) {
        const char *name = ce_member_name(arena, pattern->stored_base);
        pattern->base = ce_path_join(arena, unpacked, name);
        const char *parent = ce_path_parent(arena, pattern->base);
        if (!ce_equal(ce_resolve_path(arena, parent), parent))
            return ce_fail(err, CE_FAILED, "%s leads through a link in the archive", name);
    }
    return true;
}

bool ce_scan_outputs(struct ce_cache *cache, const struct ce_patterns *patterns, bool unpacked,
                     struct ce_tree *tree, struct ce_error *err)
{
    struct ce_walk walk = {.patterns = patterns,
                           .avoided = cache->root,
                           .keep_root_links = unpacked,
                           .join_hard_links = true};
    return ce_walk_patterns(cache->context, &walk, tree, err);
}

static bool matches_some_node(const struct ce_patterns *patterns, const struct ce_pattern *pattern,
                              const struct ce_tree *tree)
{
    for (size_t i = 0; !pattern->matched && i < tree->count; i++)
        ce_patterns_match(patterns, tree->items[i].path, ce_node_is_folder(&tree->items[i]));
    return pattern->matched;
}

bool ce_scan_paths(struct ce_cache *cache, const struct ce_cache_paths *where,
                   struct ce_entry *entry, struct ce_error *err)
{
    struct ce_patterns patterns;
    bool listed = entry->tree.count;
    if (!ce_patterns_parse_for(cache->arena, where, &where->paths, &patterns, err) ||
        (where->unpacked && !point_into_archive(cache->arena, where->unpacked, &patterns, err)) ||
        !(listed || ce_scan_outputs(cache, &patterns, where->unpacked, &entry->tree, err)))
        return false;
    CE_EACH (pattern, &patterns)
        CE_PUSH(cache->arena, &entry->patterns, pattern->text);
    if (!entry->tree.count)
        return ce_fail(err, CE_FAILED, "nothing matches %s",
                       ce_join(cache->arena, &entry->patterns, ", "));
    entry->folder = where->inputs.count ? patterns.current : "";
    ce_windows_recall_metadata(cache, &entry->tree);
    CE_EACH (pattern, &patterns)
        if (!(listed && pattern->excludes) && !matches_some_node(&patterns, pattern, &entry->tree))
            ce_log(cache->context, CE_NOTICE, "'%s' matches nothing", pattern->text);
    if (!where->outside_links)
        warn_of_outside_link(cache->context, &patterns, &entry->tree);
    struct ce_location here = ce_location_here(cache->context, where, patterns.current);
    if (where->unpacked)
        here = ce_location_of_archive(cache->arena, &entry->tree, where->unpacked);
    return ce_location_record(cache, &here, &entry->tree, &entry->info.labels, err) &&
           (entry->inputs.count ||
            ce_inputs_record(cache, &where->inputs, &patterns, &entry->inputs, err));
}
