#include "walk.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/map.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

struct found {
    struct ce_node node;
    struct found *children; /* freed as the tree is flattened */
    uint32_t child_count;
    bool linked; /* has other names */
};

struct folders {
    CE_VECTOR(struct found *);
};

struct walker {
    const struct ce_context *context;
    const struct ce_walk *walk;
    struct ce_stat avoided;
    struct folders level;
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

/* Leaves `found` without a path when the name is not wanted. */
static bool inspect(struct walker *walker, const char *path, struct found *found,
                    struct ce_error *err)
{
    const struct ce_walk *walk = walker->walk;
    struct ce_stat stat;
    *found = (struct found){0};
    if (!ce_os_stat(path, &stat, err) ||
        (stat.type == CE_SYMLINK && !walk->keep_root_links &&
         ce_patterns_spell_out(walk->patterns, path) && !ce_os_stat_target(path, &stat, err)))
        return false;
    if (stat.type == CE_ABSENT)
        return true;
    struct ce_match match = ce_patterns_match(walk->patterns, path, stat.type == CE_FOLDER);
    if (!(match.selected || (match.leads_on && stat.type == CE_FOLDER)) ||
        is_avoided(walker, path, &stat))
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

static bool scan_folder(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct walker *walker = user;
    struct found *folder = walker->level.items[index];
    struct ce_arena arena = {0};
    struct ce_strings names;
    /* A folder that is only searched may be closed to us; one that is selected may not. */
    bool ok = ce_list_folder(&arena, folder->node.path, &names, err) ||
              (folder->node.kind == CE_NODE_ANCESTOR && err->kind == CE_DENIED);
    folder->children = ce_resize(NULL, names.count, sizeof *folder->children);
    for (size_t i = 0; ok && i < names.count; i++) {
        struct found *child = &folder->children[folder->child_count];
        ok = inspect(walker, ce_path_join(&arena, folder->node.path, names.items[i]), child, err);
        folder->child_count += ok && child->node.path;
    }
    folder->node.partial = folder->child_count < names.count;
    ce_arena_free(&arena);
    return ok;
}

static void add_folders(struct walker *walker, struct folders *folders, struct found *found,
                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (ce_node_is_folder(&found[i].node))
            CE_PUSH(walker->context->arena, folders, &found[i]);
}

static bool scan_levels(struct walker *walker, struct ce_error *err)
{
    size_t total = 0;
    for (unsigned depth = 1; walker->level.count; depth++) {
        struct folders next = {0};
        if (depth >= CE_DEPTH_LIMIT || total >= CE_NODE_LIMIT)
            return ce_fail(err, CE_FAILED,
                           "the paths are past the limits of %d names and %d levels", CE_NODE_LIMIT,
                           CE_DEPTH_LIMIT);
        if (!ce_parallel(walker->context->jobs, walker->level.count, scan_folder, walker, err))
            return false;
        CE_EACH (folder, &walker->level) {
            add_folders(walker, &next, (*folder)->children, (*folder)->child_count);
            total += (*folder)->child_count;
        }
        walker->level = next;
    }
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

/* Returns false when the node is dropped, as a way that leads to nothing is. */
static bool flatten(struct walker *walker, struct found *found, uint32_t parent)
{
    struct ce_tree *tree = walker->tree;
    uint32_t index = (uint32_t)tree->count;
    found->node.parent = parent;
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
    size_t count = 0;
    bool ok = !walk->avoided || ce_os_stat_target(walk->avoided, &walker.avoided, err);
    *tree = (struct ce_tree){0};
    CE_EACH (pattern, walk->patterns) {
        if (ok && is_root(walk->patterns, pattern) &&
            (ok = inspect(&walker, pattern->base, &roots[count], err)) && roots[count].node.path)
            roots[count++].node.name = pattern->stored_base;
    }
    add_folders(&walker, &walker.level, roots, count);
    ok = ok && scan_levels(&walker, err);
    for (size_t i = 0; i < count; i++)
        flatten(&walker, &roots[i], CE_NO_NODE);
    ce_map_free(&walker.inodes);
    return ok;
}
