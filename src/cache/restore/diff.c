#include "diff.h"

#include "cache/tree/scan.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "guard.h"

/* One task compares this many nodes. */
#define BATCH_SIZE 64

struct comparison {
    struct ce_diff *diff;
    const struct ce_stat_cache *known;
};

static bool same_extents(const struct ce_node *node, const struct ce_extent *extents,
                         uint32_t count)
{
    bool same = count == node->extent_count;
    for (uint32_t i = 0; same && i < count; i++)
        same = extents[i].size == node->extents[i].size &&
               ce_digest_equal(&extents[i].digest, &node->extents[i].digest);
    return same;
}

/* A file that cannot be read counts as different. */
static bool has_content(const struct ce_node *node, struct ce_step *step)
{
    struct ce_error ignored;
    struct ce_file file;
    struct ce_stat after;
    step->stable = ce_stable_at(step->state.changed) <= ce_os_now();
    bool same =
        ce_os_open(step->place, CE_OPEN_READ, &file, &ignored) && ce_file_is_copy(&file, node);
    same = same && ce_os_file_stat(&file, &after, &ignored) && after.changed == step->state.changed;
    ce_os_close_quietly(&file);
    return same;
}

static bool is_in_place(const struct ce_stat_cache *known, struct ce_arena *arena,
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
        step->state.size != node->state.size)
        return false;
    const struct ce_extent *extents = ce_stat_cache_find(known, arena, &step->state, &count);
    step->stable = extents;
    return extents ? same_extents(node, extents, count) : has_content(node, step);
}

/* Nothing can be below a folder that is still to be created, so the disk is not asked there. */
static bool inspect_place(struct ce_diff *diff, size_t index, struct ce_error *err)
{
    uint32_t parent = diff->tree->items[index].parent;
    struct ce_step *step = &diff->steps[index];
    struct ce_stat stat;
    if (step->action == CE_SKIP || (parent != CE_NO_NODE && diff->steps[parent].action != CE_KEEP))
        return true;
    if (!ce_os_stat(step->place, &stat, err))
        return false;
    step->moves = true;
    step->found = (uint8_t)stat.type;
    step->mode = (uint16_t)stat.mode;
    step->links = (uint32_t)stat.links;
    step->state = ce_file_state_of(&stat);
    return true;
}

static bool compare_batch(void *user, size_t batch, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct comparison *comparison = user;
    struct ce_diff *diff = comparison->diff;
    struct ce_arena arena = {0};
    size_t end = CE_MIN((batch + 1) * BATCH_SIZE, diff->tree->count);
    bool ok = true;
    for (size_t i = batch * BATCH_SIZE; ok && i < end; i++) {
        const struct ce_node *node = &diff->tree->items[i];
        if (ce_node_is_folder(node))
            continue;
        ok = inspect_place(diff, i, err);
        diff->steps[i].same_content =
            ok && is_in_place(comparison->known, &arena, node, &diff->steps[i]);
        if (diff->steps[i].same_content)
            diff->steps[i].action = CE_KEEP;
    }
    ce_arena_free(&arena);
    return ok;
}

static bool is_same_file(const struct ce_step *a, const struct ce_step *b)
{
    return a->found == CE_REGULAR && b->found == CE_REGULAR && a->state.inode == b->state.inode &&
           a->state.device == b->state.device;
}

/* A file stays only if its names on disk are exactly its names in the entry. Otherwise setting its
 * mode or time would reach a name that is not ours, or two files of the entry would be one. */
static void compare_hard_links(struct ce_diff *diff)
{
    const struct ce_tree *tree = diff->tree;
    struct ce_step *steps = diff->steps;
    for (size_t i = tree->count; i--;) {
        const struct ce_node *node = &tree->items[i];
        if (node->kind == CE_NODE_HARDLINK && steps[i].action != CE_SKIP) {
            steps[node->original].links--;
            if (!is_same_file(&steps[i], &steps[node->original]))
                steps[node->original].action = CE_CREATE;
            else
                steps[i].same_content = true;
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
static bool check_replaceable(struct ce_arena *arena, const struct ce_node *node,
                              const struct ce_step *step, bool clean, struct ce_error *err)
{
    struct ce_strings names = {0};
    if (step->action != CE_CREATE || step->found == CE_ABSENT)
        return true;
    if (node->kind == CE_NODE_ANCESTOR)
        return ce_fail(err, CE_FAILED,
                       "%s is in the way: the entry has files below it, and it is not a folder",
                       node->path);
    if (step->found != CE_FOLDER || clean ||
        (ce_list_folder(arena, step->place, &names, err) && !names.count))
        return true;
    ce_error_set(err, CE_FAILED, "%s is a folder with files in it, and the entry has a file there",
                 node->path);
    return ce_hint(err, "--clean replaces it");
}

static void count_work(struct ce_diff *diff, const struct ce_node *created)
{
    diff->files_to_write += !ce_node_is_folder(created);
    for (uint32_t i = 0; i < created->extent_count; i++)
        if (created->extents[i].frame != CE_HOLE)
            diff->bytes_to_write += created->extents[i].size;
}

bool ce_restore_diff(const struct ce_context *context, const struct ce_target *target,
                     const struct ce_stat_cache *known, bool clean, struct ce_diff *diff,
                     struct ce_error *err)
{
    const struct ce_tree *tree = target->tree;
    struct ce_step *steps = CE_NEW(context->arena, struct ce_step, tree->count);
    *diff = (struct ce_diff){.tree = tree, .steps = steps};
    for (size_t i = 0; i < tree->count; i++) {
        steps[i].place = target->places[i];
        steps[i].action = steps[i].place ? CE_CREATE : CE_SKIP;
        if (ce_node_is_folder(&tree->items[i]) && !inspect_place(diff, i, err))
            return false;
        if (steps[i].found == CE_FOLDER)
            steps[i].action = CE_KEEP;
    }
    if (!ce_parallel(context->jobs, tree->count / BATCH_SIZE + 1, compare_batch,
                     &(struct comparison){diff, known}, err))
        return false;
    compare_hard_links(diff);
    for (size_t i = 0; i < tree->count; i++) {
        steps[i].moves &= steps[i].action == CE_CREATE;
        if (!check_replaceable(context->arena, &tree->items[i], &steps[i], clean, err))
            return false;
        if (steps[i].action == CE_CREATE)
            count_work(diff, &tree->items[i]);
    }
    return true;
}

struct ce_strings ce_restore_obstacles(const struct ce_guard *guard, const struct ce_diff *diff)
{
    struct ce_strings paths = {0};
    for (size_t i = 0; i < diff->tree->count; i++) {
        const struct ce_step *step = &diff->steps[i];
        const char *path = diff->tree->items[i].path;
        if (step->action == CE_CREATE && step->found != CE_ABSENT && !step->same_content &&
            ce_guard_protects(guard, path, step->found == CE_FOLDER, &step->state))
            CE_PUSH(guard->arena, &paths, path);
    }
    return paths;
}

/* Marks each name on disk that is an extra. */
static bool *find_extras(struct ce_arena *arena, const struct ce_path_rules *rules,
                         const struct ce_patterns *saved, const struct ce_tree *tree,
                         const struct ce_tree *disk)
{
    const struct ce_patterns *allowed = rules->allowed;
    struct ce_map in_entry = {0};
    bool *extra = CE_NEW(arena, bool, disk->count), *replaced = CE_NEW(arena, bool, disk->count);
    CE_EACH (node, tree)
        ce_map_add(&in_entry, ce_os_fold_name(arena, node->path), node);
    for (size_t i = 0; i < disk->count; i++) {
        const struct ce_node *node = &disk->items[i];
        const struct ce_node *twin = ce_map_get(&in_entry, ce_os_fold_name(arena, node->path));
        bool is_folder = ce_node_is_folder(node);
        replaced[i] = (twin && !ce_node_is_folder(twin)) ||
                      (node->parent != CE_NO_NODE && replaced[node->parent]);
        extra[i] = !twin && !replaced[i] && node->kind != CE_NODE_ANCESTOR && !node->partial &&
                   ce_patterns_match(allowed, node->path, is_folder).selected &&
                   ce_patterns_match(saved, node->path, is_folder).selected &&
                   !ce_patterns_spell_out(allowed, node->path) &&
                   !ce_guard_is_source(rules->guard, node->path);
    }
    ce_map_free(&in_entry);
    return extra;
}

/* A folder may go only when all that is in it may. */
static bool *find_removable(struct ce_arena *arena, const struct ce_guard *guard, bool clean,
                            const struct ce_tree *disk, const bool *extra, const char **copies)
{
    bool *removable = CE_NEW(arena, bool, disk->count);
    for (size_t i = 0; i < disk->count; i++)
        removable[i] =
            extra[i] && (clean || ce_guard_is_leftover(guard, &disk->items[i], &copies[i]));
    for (size_t i = disk->count; i--;)
        if (!removable[i] && disk->items[i].parent != CE_NO_NODE)
            removable[disk->items[i].parent] = false;
    return removable;
}

/* The walk follows the caller's paths, so that no link which the entry chose is followed. */
bool ce_restore_find_extras(const struct ce_context *context, const struct ce_path_rules *rules,
                            const struct ce_patterns *saved, const struct ce_tree *tree, bool clean,
                            struct ce_extras *extras, struct ce_error *err)
{
    struct ce_walk walk = {.patterns = rules->allowed,
                           .within = saved,
                           .avoided = rules->local_cache,
                           .without_git = true};
    struct ce_tree disk;
    *extras = (struct ce_extras){0};
    if (!ce_walk_patterns(context, &walk, &disk, err))
        return false;
    const bool *extra = find_extras(context->arena, rules, saved, tree, &disk);
    const char **copies = CE_NEW(context->arena, const char *, disk.count);
    const bool *removable =
        find_removable(context->arena, rules->guard, clean, &disk, extra, copies);
    for (size_t i = 0; i < disk.count; i++) {
        const struct ce_node *node = &disk.items[i];
        if (!extra[i])
            continue;
        const char *place = ce_patterns_resolve(context->arena, rules->allowed, node->path);
        extras->count += removable[i];
        if (copies[i])
            CE_PUSH(context->arena, &extras->leftovers,
                    (struct ce_leftover){node->path, copies[i]});
        if (!removable[i] && node->kind == CE_NODE_FILE)
            CE_PUSH(context->arena, &extras->files, place);
        if (removable[i] && (node->parent == CE_NO_NODE || !removable[node->parent]))
            CE_PUSH(context->arena, &extras->outermost, place);
    }
    return true;
}
