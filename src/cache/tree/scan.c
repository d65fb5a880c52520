#include "scan.h"

#include "cache/repo/repo.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "location.h"
#include "stat_cache.h"
#include "windows_compat.h"

#include <stdlib.h>

struct found {
    struct ce_node node;
    struct found *children; /* freed as the tree is flattened */
    uint32_t child_count;
    uint32_t name_count; /* of a folder on disk, with the names that are left out */
    bool linked;         /* The file has other names. */
};

struct walker {
    const struct ce_context *context;
    const struct ce_walk *walk;
    struct ce_stat avoided;
    _Atomic size_t total;
    struct ce_map inodes; /* to the index of their first name */
    struct ce_tree *tree;
};

static bool is_avoided(const struct walker *walker, const char *path, const struct ce_stat *stat)
{
    const struct ce_walk *walk = walker->walk;
    const char *name = ce_path_name(path);
    return ce_after(name, CE_STAGE_PREFIX) ||
           (walk->within &&
            !ce_patterns_match(walk->within, path, stat->type == CE_FOLDER).leads_on) ||
           (walk->without_git && ce_equal(name, ".git")) ||
           (walker->avoided.type && stat->inode == walker->avoided.inode &&
            stat->device == walker->avoided.device) ||
           (walk->unless &&
            ce_patterns_match(walk->unless, path, stat->type == CE_FOLDER).selected);
}

/* Leaves `found` without a path when the name is not wanted. `stat` describes a link itself. */
static bool inspect(struct walker *walker, const char *path, struct ce_stat stat,
                    struct found *found, struct ce_error *err)
{
    const struct ce_walk *walk = walker->walk;
    *found = (struct found){0};
    if (stat.type == CE_SYMLINK && !walk->keep_root_links &&
        ce_patterns_spell_out(walk->patterns, path) && !ce_os_stat_target(path, &stat, err))
        return false;
    if (stat.type == CE_ABSENT)
        return true;
    struct ce_match match = ce_patterns_match(walk->patterns, path, stat.type == CE_FOLDER);
    bool leads_on =
        match.leads_on &&
        (stat.type == CE_FOLDER ||
         (walk->with_folder_links && stat.type == CE_SYMLINK && ce_type_of(path) == CE_FOLDER));
    if (!(match.selected || leads_on) || is_avoided(walker, path, &stat))
        return true;
    if (stat.type == CE_SPECIAL) {
        ce_log(walker->context, CE_NOTICE, "leaving out %s, which is a socket, a pipe or a device",
               path);
        return true;
    }
    if (strlen(path) > CE_PATH_LIMIT || stat.size > CE_FILE_SIZE_LIMIT)
        return ce_fail(err, CE_FAILED,
                       "%.200s is past the limits of %d bytes for a path and 1 TiB for a file",
                       path, CE_PATH_LIMIT);
    struct ce_node *node = &found->node;
    node->path = ce_copy(walker->context->arena, path);
    node->name = ce_path_name(node->path);
    node->kind = stat.type == CE_REGULAR   ? CE_NODE_FILE
                 : stat.type == CE_SYMLINK ? CE_NODE_SYMLINK
                 : match.selected          ? CE_NODE_FOLDER
                                           : CE_NODE_ANCESTOR;
    node->mode = (uint16_t)stat.mode;
    node->state = ce_file_state_of(&stat);
    found->linked = walk->join_hard_links && stat.type == CE_REGULAR && stat.links > 1;
    return stat.type != CE_SYMLINK ||
           ce_os_read_link(walker->context->arena, path, &node->target, err);
}

/* A folder that is only searched may be closed to us; one that is selected may not. */
static struct ce_walk_folder folder_to_enter(struct found *found)
{
    return (struct ce_walk_folder){
        .path = found->node.path, .data = found, .optional = found->node.kind == CE_NODE_ANCESTOR};
}

static bool visit_name(void *user, struct ce_visit *visit, struct ce_error *err)
{
    struct walker *walker = user;
    struct found *folder = visit->parent;
    if (visit->index == 0) {
        folder->children = ce_resize(NULL, visit->siblings, sizeof *folder->children);
        folder->name_count = (uint32_t)visit->siblings;
    }
    struct found *child = &folder->children[folder->child_count];
    if (!inspect(walker, visit->path, visit->stat, child, err))
        return false;
    if (!child->node.path)
        return true;
    folder->child_count++;
    bool is_folder = ce_node_is_folder(&child->node);
    if (++walker->total >= CE_NODE_LIMIT || (is_folder && visit->depth + 1 >= CE_DEPTH_LIMIT))
        return ce_fail(err, CE_FAILED, "the paths are past the limits of %d names and %d levels",
                       CE_NODE_LIMIT, CE_DEPTH_LIMIT);
    if (is_folder)
        visit->enter = folder_to_enter(child);
    return true;
}

static void join_hard_link(struct walker *walker, struct ce_node *node, uint32_t index)
{
    uint64_t *record = CE_NEW(walker->context->arena, uint64_t, 3);
    record[0] = node->state.device;
    record[1] = node->state.inode;
    record[2] = index;
    const uint64_t *first = ce_map_insert(&walker->inodes, record, 2 * sizeof *record, record);
    if (first) {
        node->kind = CE_NODE_HARDLINK;
        node->original = (uint32_t)first[2];
    }
}

/* Appends the node and all below it to the tree. An ancestor with nothing selected below it is
 * dropped, and then this returns false. */
static bool flatten(struct walker *walker, struct found *found, uint32_t parent)
{
    struct ce_tree *tree = walker->tree;
    uint32_t index = (uint32_t)tree->count;
    found->node.parent = parent;
    found->node.partial = found->child_count < found->name_count;
    if (found->linked)
        join_hard_link(walker, &found->node, index);
    CE_PUSH(walker->context->arena, tree, found->node);
    for (size_t i = 0; i < found->child_count; i++)
        if (!flatten(walker, &found->children[i], index))
            tree->items[index].partial = true;
    free(found->children);
    if (found->node.kind == CE_NODE_ANCESTOR && tree->count == index + 1)
        tree->count--;
    return tree->count > index;
}

static bool is_root(const struct ce_patterns *patterns, const struct ce_pattern *pattern)
{
    CE_EACH (other, patterns) {
        const char *rest = other->excludes ? NULL : ce_path_inside(pattern->base, other->base);
        if (rest && (*rest || other < pattern))
            return false;
    }
    return !pattern->excludes;
}

bool ce_walk_patterns(const struct ce_context *context, const struct ce_walk *walk,
                      struct ce_tree *tree, struct ce_error *err)
{
    struct walker walker = {.context = context, .walk = walk, .tree = tree};
    struct found *roots = CE_NEW(context->arena, struct found, walk->patterns->count);
    struct ce_walk_folder *folders =
        CE_NEW(context->arena, struct ce_walk_folder, walk->patterns->count);
    size_t root_count = 0, folder_count = 0;
    bool ok = !walk->avoided || ce_os_stat_target(walk->avoided, &walker.avoided, err);
    *tree = (struct ce_tree){0};
    CE_EACH (pattern, walk->patterns) {
        struct found *root = &roots[root_count];
        struct ce_stat stat;
        if (!ok || !is_root(walk->patterns, pattern))
            continue;
        ok = ce_os_stat(pattern->base, &stat, err) &&
             inspect(&walker, pattern->base, stat, root, err);
        if (!ok || !root->node.path)
            continue;
        root->node.name = pattern->stored_base;
        root_count++;
        if (ce_node_is_folder(&root->node))
            folders[folder_count++] = folder_to_enter(root);
    }
    ok = ok && ce_walk_folders(folders, folder_count, context->jobs, visit_name, &walker, err);
    for (size_t i = 0; i < root_count; i++)
        flatten(&walker, &roots[i], CE_NO_NODE);
    ce_map_free(&walker.inodes);
    return ok && ce_os_check_interrupt(err);
}

struct recording {
    struct ce_cache *cache;
    struct ce_tree *tree;
    struct ce_stat_cache known;
};

static bool digest_input(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct recording *recording = user;
    struct ce_node *node = &recording->tree->items[index];
    struct ce_stat stat;
    if (node->kind == CE_NODE_SYMLINK && ce_os_stat_target(node->path, &stat, err) &&
        stat.type == CE_REGULAR) {
        node->kind = CE_NODE_FILE;
        node->state = ce_file_state_of(&stat);
    }
    if (node->kind != CE_NODE_FILE ||
        (node->extents = ce_stat_cache_find(&recording->known, recording->cache->arena,
                                            &node->state, &node->extent_count)))
        return true;
    node->extents = CE_NEW(recording->cache->arena, struct ce_extent, node->extent_count = 1);
    node->extents->size = node->state.size;
    ce_file_state_await(&node->state);
    if (!ce_sha256_of_file(node->path, &node->extents->digest, err) ||
        !ce_os_stat_target(node->path, &stat, err))
        return false;
    struct ce_file_state after = ce_file_state_of(&stat);
    return ce_file_state_equal(&after, &node->state) ||
           ce_fail(err, CE_FAILED, "the input %s changed while it was read", node->path);
}

bool ce_inputs_record(struct ce_cache *cache, const struct ce_strings *texts,
                      const struct ce_patterns *outputs, struct ce_tree *inputs,
                      struct ce_error *err)
{
    struct ce_patterns patterns;
    struct ce_walk walk = {
        .patterns = &patterns, .unless = outputs, .avoided = cache->root, .without_git = true};
    *inputs = (struct ce_tree){0};
    if (!texts->count)
        return true;
    if (!ce_patterns_parse(cache->arena, NULL, texts, &patterns, err) ||
        !ce_walk_patterns(cache->context, &walk, inputs, err))
        return false;
    if (!inputs->count)
        return ce_fail(err, CE_FAILED, "--inputs matches nothing outside the cached paths");
    struct recording recording = {.cache = cache, .tree = inputs};
    int64_t start = ce_os_now();
    ce_stat_cache_open(cache->index, ce_stat_cache_scope(cache->arena, "inputs", inputs),
                       &recording.known);
    bool ok = ce_parallel(cache->context->jobs, inputs->count, digest_input, &recording, err);
    CE_EACH (node, inputs)
        if (ok && node->kind == CE_NODE_FILE && ce_file_state_can_await(&node->state, start))
            ce_stat_cache_add(&recording.known, &node->state, node->extents, 1);
    ce_stat_cache_close(&recording.known, ok);
    return ok;
}

/* Git keeps no empty folders, so only files count, and the sum does not depend on their order. */
struct ce_digest ce_inputs_digest(const struct ce_tree *inputs)
{
    struct ce_sha256 *hash = ce_sha256_new();
    struct ce_digest sum = {0};
    CE_EACH (node, inputs) {
        if (node->kind != CE_NODE_FILE || !node->extent_count)
            continue;
        ce_sha256_add(hash, &node->extents->digest, sizeof node->extents->digest);
        for (const struct ce_node *each = node;; each = &inputs->items[each->parent]) {
            ce_sha256_add(hash, each->name, strlen(each->name) + 1);
            if (each->parent == CE_NO_NODE)
                break;
        }
        struct ce_digest file = ce_sha256_finish(hash);
        for (size_t i = 0; i < sizeof sum.bytes; i++)
            sum.bytes[i] ^= file.bytes[i];
    }
    ce_sha256_free(hash);
    return sum;
}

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
