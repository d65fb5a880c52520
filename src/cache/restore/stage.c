/* Building what is new beside the target, and swapping it in. */
#include "cache/tree/windows_compat.h"

#include "cache/tree/inputs.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

static bool nearest_folder(struct ce_restore *restore, const char *place, const char **folder,
                           struct ce_stat *stat, struct ce_error *err)
{
    *folder = place;
    do
        *folder = ce_path_parent(restore->arena, *folder);
    while (ce_type_of(*folder) != CE_FOLDER && **folder);
    return ce_os_stat_target(*folder, stat, err);
}

/* A stage is only ever made here, so a killed restore's is found by looking in each folder of the
 * entry that is at the top of a volume, and in those above the roots. */
static const char *stage_folder(struct ce_restore *restore, const char *folder, uint64_t device)
{
    for (size_t i = 0; i < restore->entry.tree.count; i++) {
        const struct ce_step *step = &restore->steps[i];
        if (step->action == CE_KEEP && step->found == CE_FOLDER && step->stamp.device == device &&
            ce_path_inside(folder, step->place))
            return step->place;
    }
    return folder;
}

static void clear_stage(struct ce_restore *restore, struct ce_step *step, const char *folder)
{
    const char *stage = ce_path_join(restore->arena, folder, restore->stage_name);
    step->touched |= folder == step->place && ce_type_of(stage) != CE_ABSENT;
    ce_remove_tree_quietly(stage);
}

void ce_restore_clear_stages(struct ce_restore *restore)
{
    const struct ce_tree *tree = &restore->entry.tree;
    for (size_t i = 0; i < tree->count; i++) {
        struct ce_step *step = &restore->steps[i];
        uint32_t parent = tree->items[i].parent;
        if (step->found == CE_FOLDER && parent != CE_NO_NODE &&
            step->stamp.device != restore->steps[parent].stamp.device)
            clear_stage(restore, step, step->place);
        for (const char *folder = step->place, *child = "";
             parent == CE_NO_NODE && !ce_equal(folder, child);
             folder = ce_path_parent(restore->arena, child = folder))
            clear_stage(restore, step, folder);
    }
}

static bool make_stage(struct ce_restore *restore, const char *folder, uint64_t device,
                       struct ce_error *err)
{
    folder = ce_resolve_path(
        restore->arena, stage_folder(restore, ce_resolve_path(restore->arena, folder), device));
    const char *path = ce_path_join(restore->arena, folder, restore->stage_name);
    if (!ce_journal_open_folder(&restore->journal, folder, err) || !ce_remove_tree(path, err) ||
        !ce_os_make_folder(path, err))
        return false;
    CE_PUSH(restore->arena, &restore->stages, (struct ce_stage){path, device});
    for (size_t i = 0; i < restore->entry.tree.count; i++)
        restore->steps[i].touched |=
            restore->steps[i].found == CE_FOLDER && ce_equal(restore->steps[i].place, folder);
    return true;
}

bool ce_restore_stage_name(struct ce_restore *restore, const char *place, const char **name,
                           struct ce_error *err)
{
    const char *folder;
    struct ce_stat stat;
    size_t i = 0;
    if (!nearest_folder(restore, place, &folder, &stat, err))
        return false;
    while (i < restore->stages.count && restore->stages.items[i].device != stat.device)
        i++;
    if (i == restore->stages.count && !make_stage(restore, folder, stat.device, err))
        return false;
    /* Spread over folders, since threads that create files in one would wait for each other. */
    size_t number = restore->names_staged++;
    *name =
        ce_format(restore->arena, "%s/%zx/%zx", restore->stages.items[i].path, number / 64, number);
    return ce_make_parents(*name, err);
}

static bool check_space(struct ce_restore *restore, struct ce_error *err)
{
    uint64_t available = 0, on_volume;
    for (size_t i = 0; i < restore->entry.tree.count; i++) {
        const struct ce_node *node = &restore->entry.tree.items[i];
        for (uint32_t j = 0; restore->steps[i].action == CE_CREATE && j < node->extent_count; j++)
            restore->result->bytes_written +=
                node->extents[j].frame == CE_HOLE ? 0 : node->extents[j].size;
        restore->result->files_written +=
            restore->steps[i].action == CE_CREATE && !ce_node_is_folder(node);
    }
    CE_EACH (stage, &restore->stages) {
        if (!ce_os_free_space(stage->path, &on_volume, err))
            return false;
        available += CE_MIN(on_volume, UINT64_MAX - available);
    }
    return restore->result->bytes_written <= available ||
           ce_fail(err, CE_FAILED, "not enough space: it needs %s, and %s is free",
                   ce_format_size(restore->arena, restore->result->bytes_written),
                   ce_format_size(restore->arena, available));
}

static bool choose_staged_path(struct ce_restore *restore, const struct ce_node *node,
                               struct ce_step *step, struct ce_error *err)
{
    if (step->moves)
        return ce_restore_stage_name(restore, step->place, &step->staged, err);
    step->staged = ce_path_join(restore->arena, restore->steps[node->parent].staged, node->name);
    return true;
}

static bool create_link(struct ce_restore *restore, const struct ce_node *node,
                        struct ce_step *step, struct ce_error *err)
{
    if (node->kind == CE_NODE_SYMLINK)
        return ce_windows_stage_link(restore, node, step, err) &&
               ce_os_set_time(step->staged, node->stamp.modified, err);
    restore->steps[node->original].settled = false;
    return ce_link_or_copy(restore->steps[node->original].staged, step->staged, err);
}

/* Links come last, so that nothing is ever written through one. */
bool ce_restore_stage(struct ce_restore *restore, struct ce_error *err)
{
    const struct ce_tree *tree = &restore->entry.tree;
    for (size_t i = 0; i < tree->count; i++)
        if (restore->steps[i].action == CE_CREATE &&
            !choose_staged_path(restore, &tree->items[i], &restore->steps[i], err))
            return false;
    if (!check_space(restore, err) || !ce_restore_write_files(restore, err))
        return false;
    for (size_t i = 0; i < tree->count; i++) {
        const struct ce_node *node = &tree->items[i];
        bool is_link = node->kind == CE_NODE_SYMLINK || node->kind == CE_NODE_HARDLINK;
        if (restore->steps[i].action == CE_CREATE && is_link &&
            !create_link(restore, node, &restore->steps[i], err))
            return false;
    }
    CE_EACH (stage, &restore->stages)
        if (!ce_flush_before_publishing(stage->path, err))
            return false;
    return true;
}

static bool open_parent(struct ce_restore *restore, const char *place, const char **opened,
                        struct ce_error *err)
{
    const char *parent = ce_path_parent(restore->arena, place);
    if (ce_equal(parent, *opened))
        return true;
    *opened = parent;
    return ce_journal_make_folders(&restore->journal, parent, err) &&
           ce_journal_open_folder(&restore->journal, ce_resolve_path(restore->arena, parent), err);
}

static bool move_away(struct ce_restore *restore, const char *place, struct ce_error *err)
{
    const char *name;
    return ce_restore_stage_name(restore, place, &name, err) &&
           ce_journal_move(&restore->journal, place, name, err);
}

/* Staged files could not be edited before `published`, so a stamp that had settled by then holds. A
 * file that is moved on its own gets a new stamp from the move. */
static bool move_into_place(struct ce_restore *restore, struct ce_error *err)
{
    const char *opened = "";
    int64_t published = ce_os_now();
    CE_EACH (extra, &restore->extras)
        if (!open_parent(restore, *extra, &opened, err) || !move_away(restore, *extra, err))
            return false;
    for (size_t i = 0; i < restore->entry.tree.count; i++) {
        struct ce_step *step = &restore->steps[i];
        uint32_t parent = restore->entry.tree.items[i].parent;
        if (step->action == CE_CREATE)
            step->settled &= !step->moves && ce_file_state_stable_at(&step->stamp) <= published;
        if (!step->moves)
            continue;
        if (parent != CE_NO_NODE)
            restore->steps[parent].touched = true;
        if (!open_parent(restore, step->place, &opened, err) ||
            (step->found != CE_ABSENT && !move_away(restore, step->place, err)) ||
            !ce_journal_move(&restore->journal, step->staged, step->place, err))
            return false;
    }
    return true;
}

static bool needs_stamping(const struct ce_restore *restore, const struct ce_node *node,
                           const struct ce_step *step)
{
    if (step->action == CE_SKIP || node->kind == CE_NODE_ANCESTOR || node->kind == CE_NODE_HARDLINK)
        return false;
    if (step->action == CE_CREATE)
        return node->kind == CE_NODE_FOLDER;
    return step->touched || (node->kind == CE_NODE_FOLDER && restore->extras.count) ||
           step->stamp.modified / ce_os_traits.time_grain !=
               node->stamp.modified / ce_os_traits.time_grain ||
           (node->kind != CE_NODE_SYMLINK && (step->mode ^ node->mode) & ce_os_traits.kept_modes);
}

/* Children come first, since a folder's mode may shut us out. A folder that is not ours to change,
 * such as a mounted workspace, keeps its own. */
bool ce_restore_stamp(struct ce_restore *restore, bool folders, struct ce_error *err)
{
    for (size_t i = restore->entry.tree.count; i--;) {
        const struct ce_node *node = &restore->entry.tree.items[i];
        struct ce_step *step = &restore->steps[i];
        if (ce_node_is_folder(node) != folders || !needs_stamping(restore, node, step))
            continue;
        if (!folders)
            ce_journal_note(&restore->journal, step->place,
                            &(struct ce_stat){.type = step->found,
                                              .mode = step->mode,
                                              .modified = step->stamp.modified});
        step->settled = false;
        bool ok = (node->kind == CE_NODE_SYMLINK || ce_os_set_mode(step->place, node->mode, err)) &&
                  ce_os_set_time(step->place, node->stamp.modified, err);
        if (!ok && !(folders && err->kind == CE_DENIED))
            return false;
    }
    return true;
}

bool ce_restore_commit(struct ce_restore *restore, struct ce_error *err)
{
    return ce_os_check_interrupt(err) && move_into_place(restore, err) &&
           ce_restore_stamp(restore, false, err) &&
           ce_inputs_retime(restore->cache, &restore->entry, &restore->inputs, &restore->strays,
                            &restore->journal, &restore->result->inputs_changed, err);
}
