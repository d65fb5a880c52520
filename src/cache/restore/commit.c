#include "commit.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* Makes room at `place`. `opened` is the folder of the call before, which is most often the same.
 */
static bool clear_place(const struct ce_commit *commit, const char *place, bool occupied,
                        const char **opened, struct ce_error *err)
{
    const char *parent = ce_path_parent(commit->arena, place), *in_stage = NULL;
    /* A stage comes first, so that it notes its folder as that was before the restore. */
    if (occupied && !ce_stages_new_path(commit->stages, place, &in_stage, err))
        return false;
    if (!ce_equal(parent, *opened) && !ce_journal_open_folder(commit->journal, parent, err))
        return false;
    *opened = parent;
    return !occupied || ce_journal_move(commit->journal, place, in_stage, err);
}

static bool move_into_place(const struct ce_commit *commit, struct ce_error *err)
{
    const char *opened = "";
    CE_EACH (path, commit->removals)
        if (!clear_place(commit, *path, true, &opened, err))
            return false;
    for (size_t i = 0; i < commit->plan->tree->count; i++) {
        const struct ce_step *step = &commit->plan->steps[i];
        if (!step->moves)
            continue;
        if (!clear_place(commit, step->place, step->found != CE_ABSENT, &opened, err) ||
            !ce_journal_move(commit->journal, commit->staged->nodes[i].path, step->place, err))
            return ce_wrap(err, "cannot replace %s", step->place);
    }
    return ce_journal_close_folders(commit->journal, err);
}

static bool metadata_differs(const struct ce_node *node, const struct ce_step *step)
{
    return step->state.modified / ce_os_traits.time_grain !=
               node->stamp.modified / ce_os_traits.time_grain ||
           (node->kind != CE_NODE_SYMLINK && (step->mode ^ node->mode) & ce_os_traits.kept_modes);
}

/* A folder that is not ours to change, such as a mounted workspace, keeps its own mode and time. */
static bool set_metadata(const struct ce_commit *commit, size_t index, bool with_mode,
                         struct ce_error *err)
{
    const struct ce_node *node = &commit->plan->tree->items[index];
    uint32_t mode = node->mode;
    return ce_journal_set_metadata(commit->journal, commit->plan->steps[index].place,
                                   with_mode ? &mode : NULL, node->stamp.modified, err) ||
           (node->kind == CE_NODE_FOLDER && err->kind == CE_DENIED);
}

/* Children come first, since a folder's mode may shut us out. A folder with a stage below it must
 * stay open for now. It gets its time all the same, so that a file system which refuses that is
 * found out while the restore can still be taken back. */
static bool update_metadata(const struct ce_commit *commit, struct ce_error *err)
{
    const struct ce_tree *tree = commit->plan->tree;
    bool *has_new_child = CE_NEW(commit->arena, bool, tree->count);
    for (size_t i = tree->count; i--;) {
        const struct ce_node *node = &tree->items[i];
        const struct ce_step *step = &commit->plan->steps[i];
        if (step->moves && node->parent != CE_NO_NODE)
            has_new_child[node->parent] = true;
        if (step->action == CE_SKIP || node->kind == CE_NODE_ANCESTOR ||
            node->kind == CE_NODE_HARDLINK)
            continue;
        bool is_folder = node->kind == CE_NODE_FOLDER;
        bool changed = step->action == CE_KEEP ? metadata_differs(node, step) : is_folder;
        changed |= is_folder && (has_new_child[i] || commit->removals->count);
        if (changed &&
            !set_metadata(commit, i, !ce_stages_are_below(commit->stages, step->place), err))
            return false;
    }
    return true;
}

/* Nobody could edit a staged file before it was `published`, so a state that was stable by then
 * holds. A file that is moved on its own gets a new state from the move. */
static void add_known_files(const struct ce_commit *commit, int64_t published,
                            struct ce_stat_cache *known)
{
    for (size_t i = 0; i < commit->plan->tree->count; i++) {
        const struct ce_node *node = &commit->plan->tree->items[i];
        const struct ce_step *step = &commit->plan->steps[i];
        const struct ce_staged_node *staged = &commit->staged->nodes[i];
        if (node->kind != CE_NODE_FILE)
            continue;
        if (step->action == CE_KEEP && step->stable && !metadata_differs(node, step))
            ce_stat_cache_add(known, &step->state, node->extents, node->extent_count);
        else if (staged->has_state && !step->moves &&
                 ce_file_state_stable_at(&staged->state) <= published)
            ce_stat_cache_add(known, &staged->state, node->extents, node->extent_count);
    }
}

bool ce_restore_commit(const struct ce_commit *commit, struct ce_stat_cache *known,
                       struct ce_error *err)
{
    int64_t published = ce_os_now();
    if (!ce_os_check_interrupt(err) || !move_into_place(commit, err) ||
        !update_metadata(commit, err))
        return false;
    add_known_files(commit, published, known);
    return true;
}

bool ce_restore_finish_folders(const struct ce_commit *commit, struct ce_error *err)
{
    for (size_t i = commit->plan->tree->count; i--;) {
        const struct ce_step *step = &commit->plan->steps[i];
        if (commit->plan->tree->items[i].kind == CE_NODE_FOLDER && step->action == CE_KEEP &&
            ce_stages_are_below(commit->stages, step->place) && !set_metadata(commit, i, true, err))
            return false;
    }
    return true;
}
