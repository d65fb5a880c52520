/* What differs between an entry and the disk. */
#include "restore.h"

#include "cache/format/chunker.h"
#include "cache/tree/walk.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

#define RUN_LENGTH 64

static bool same_extents(const struct ce_node *node, const struct ce_extent *extents,
                         uint32_t count)
{
    bool same = count == node->extent_count;
    for (uint32_t i = 0; same && i < count; i++)
        same = extents[i].size == node->extents[i].size &&
               ce_digest_equal(&extents[i].digest, &node->extents[i].digest);
    return same;
}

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

/* A file that cannot be read counts as different. */
static bool has_content(const struct ce_node *node, struct ce_step *step)
{
    struct ce_error ignored;
    struct ce_file file;
    struct ce_stat after;
    char *block = ce_resize(NULL, CE_MIN(node->stamp.size, CE_CHUNK_MOST), 1);
    step->settled = ce_file_state_stable_at(&step->stamp) <= ce_os_now();
    bool same = ce_os_open(step->place, CE_OPEN_READ, &file, &ignored);
    for (uint64_t i = 0, at = 0; same && i < node->extent_count; at += node->extents[i++].size)
        same = holds_extent(&file, at, &node->extents[i], block);
    same = same && ce_os_file_stat(&file, &after, &ignored) && after.changed == step->stamp.changed;
    ce_os_close_quietly(&file);
    free(block);
    return same;
}

static bool is_in_place(const struct ce_restore *restore, struct ce_arena *arena,
                        const struct ce_node *node, struct ce_step *step)
{
    struct ce_error ignored;
    const char *target;
    uint32_t count;
    if (node->kind == CE_NODE_SYMLINK)
        return step->found == CE_SYMLINK &&
               ce_os_read_link(arena, step->place, &target, &ignored) &&
               ce_equal(target, node->target);
    if (node->kind != CE_NODE_FILE || step->found != CE_REGULAR ||
        step->stamp.size != node->stamp.size)
        return false;
    const struct ce_extent *extents =
        ce_stat_cache_find(&restore->stamps, arena, &step->stamp, &count);
    step->settled = extents;
    return extents ? same_extents(node, extents, count) : has_content(node, step);
}

static bool look(struct ce_restore *restore, size_t index, struct ce_error *err)
{
    const struct ce_node *node = &restore->entry.tree.items[index];
    struct ce_step *step = &restore->steps[index];
    struct ce_stat stat;
    if (step->action == CE_SKIP ||
        (node->parent != CE_NO_NODE && restore->steps[node->parent].action != CE_KEEP))
        return true;
    if (!ce_os_stat(step->place, &stat, err))
        return false;
    step->moves = true;
    step->found = (uint8_t)stat.type;
    step->mode = (uint16_t)stat.mode;
    step->links = (uint32_t)stat.links;
    step->stamp = ce_file_state_of(&stat);
    return true;
}

static bool compare_run(void *user, size_t run, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct ce_restore *restore = user;
    const struct ce_tree *tree = &restore->entry.tree;
    struct ce_arena arena = {0};
    bool ok = true;
    for (size_t i = run * RUN_LENGTH; ok && i < CE_MIN((run + 1) * RUN_LENGTH, tree->count); i++)
        if (!ce_node_is_folder(&tree->items[i]) && (ok = look(restore, i, err)) &&
            is_in_place(restore, &arena, &tree->items[i], &restore->steps[i]))
            restore->steps[i].action = CE_KEEP;
    ce_arena_free(&arena);
    return ok;
}

static bool is_same_file(const struct ce_step *a, const struct ce_step *b)
{
    return a->found == CE_REGULAR && b->found == CE_REGULAR && a->stamp.inode == b->stamp.inode &&
           a->stamp.device == b->stamp.device;
}

/* A file stays only if its names on disk are exactly its names in the entry. Otherwise setting its
 * mode or time would reach a name that is not ours, or two files of the entry would be one. */
static void plan_hard_links(struct ce_restore *restore)
{
    const struct ce_tree *tree = &restore->entry.tree;
    struct ce_step *steps = restore->steps;
    for (size_t i = tree->count; i--;) {
        const struct ce_node *node = &tree->items[i];
        if (node->kind == CE_NODE_HARDLINK && steps[i].action != CE_SKIP) {
            steps[node->original].links--;
            if (!is_same_file(&steps[i], &steps[node->original]))
                steps[node->original].action = CE_CREATE;
        } else if (node->kind == CE_NODE_FILE && steps[i].action == CE_KEEP &&
                   steps[i].links != 1) {
            steps[i].action = CE_CREATE;
        }
    }
    for (size_t i = 0; i < tree->count; i++)
        if (tree->items[i].kind == CE_NODE_HARDLINK && steps[i].action != CE_SKIP)
            steps[i].action = steps[tree->items[i].original].action;
}

/* Merging replaces files and links, but never drops a folder's worth of files unasked. */
static bool check_replaceable(struct ce_restore *restore, const struct ce_node *node,
                              const struct ce_step *step, struct ce_error *err)
{
    struct ce_strings names = {0};
    if (step->action != CE_CREATE || step->found == CE_ABSENT)
        return true;
    if (node->kind == CE_NODE_ANCESTOR)
        return ce_fail(err, CE_FAILED,
                       "%s is in the way: the entry has files below it, and it is not a folder",
                       node->path);
    if (step->found != CE_FOLDER || restore->request->clean ||
        (ce_list_folder(restore->arena, step->place, &names, err) && !names.count))
        return true;
    ce_error_set(err, CE_FAILED, "%s is a folder with files in it, and the entry has a file there",
                 node->path);
    return ce_hint(err, "--clean replaces it");
}

bool ce_restore_plan(struct ce_restore *restore, struct ce_error *err)
{
    const struct ce_tree *tree = &restore->entry.tree;
    for (size_t i = 0; i < tree->count; i++) {
        if (ce_node_is_folder(&tree->items[i]) && !look(restore, i, err))
            return false;
        if (ce_node_is_folder(&tree->items[i]) && restore->steps[i].found == CE_FOLDER)
            restore->steps[i].action = CE_KEEP;
    }
    if (!ce_parallel(restore->cache->context->jobs, tree->count / RUN_LENGTH + 1, compare_run,
                     restore, err))
        return false;
    plan_hard_links(restore);
    for (size_t i = 0; i < tree->count; i++) {
        restore->steps[i].moves &= restore->steps[i].action == CE_CREATE;
        if (!check_replaceable(restore, &tree->items[i], &restore->steps[i], err))
            return false;
    }
    return true;
}

/* Marks each name on disk that may go. A folder may only when all in it may. */
static bool *find_removable(struct ce_restore *restore, const struct ce_tree *disk)
{
    struct ce_map in_entry = {0};
    bool *removable = CE_NEW(restore->arena, bool, disk->count),
         *replaced = CE_NEW(restore->arena, bool, disk->count);
    CE_EACH (node, &restore->entry.tree)
        ce_map_add(&in_entry, ce_os_fold_name(restore->arena, node->path), node);
    for (size_t i = 0; i < disk->count; i++) {
        const struct ce_node *node = &disk->items[i],
                             *twin =
                                 ce_map_get(&in_entry, ce_os_fold_name(restore->arena, node->path));
        bool allowed =
            ce_patterns_match(&restore->allowed, node->path, ce_node_is_folder(node)).selected;
        replaced[i] = (twin && !ce_node_is_folder(twin)) ||
                      (node->parent != CE_NO_NODE && replaced[node->parent]);
        removable[i] =
            allowed && !twin && !replaced[i] && node->kind != CE_NODE_ANCESTOR && !node->partial &&
            ce_patterns_match(&restore->saved, node->path, ce_node_is_folder(node)).selected &&
            !ce_patterns_spell_out(&restore->allowed, node->path);
    }
    for (size_t i = disk->count; i--;)
        if (!removable[i] && disk->items[i].parent != CE_NO_NODE)
            removable[disk->items[i].parent] = false;
    ce_map_free(&in_entry);
    return removable;
}

/* The walk follows the caller's paths, so that no link which the entry chose is followed. */
bool ce_restore_find_extras(struct ce_restore *restore, struct ce_error *err)
{
    struct ce_walk walk = {.patterns = &restore->allowed,
                           .within = &restore->saved,
                           .avoided = restore->cache->root,
                           .without_git = true};
    struct ce_tree disk;
    bool clean = restore->request->clean;
    if (!clean && !restore->inputs.count)
        return true;
    if (!ce_walk_patterns(restore->cache->context, &walk, &disk, err))
        return false;
    const bool *removable = find_removable(restore, &disk);
    for (size_t i = 0; i < disk.count; i++) {
        uint32_t parent = disk.items[i].parent;
        restore->result->removed += clean && removable[i];
        if (!clean && removable[i] && disk.items[i].kind == CE_NODE_FILE)
            CE_PUSH(restore->arena, &restore->strays, disk.items[i].path);
        if (clean && removable[i] && (parent == CE_NO_NODE || !removable[parent]))
            CE_PUSH(restore->arena, &restore->extras, disk.items[i].path);
    }
    return true;
}
