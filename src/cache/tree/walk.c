#include "walk.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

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
    node->stamp = ce_file_state_of(&stat);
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
    record[0] = node->stamp.device;
    record[1] = node->stamp.inode;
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
