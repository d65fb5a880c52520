#include "commit.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* `opened` is the folder of the call before, which is most often the same. */
static bool open_parent(struct ce_journal *journal, const char *place, const char **opened,
                        struct ce_error *err)
{
    const char *parent = ce_path_parent(journal->arena, place);
    if (ce_equal(parent, *opened))
        return true;
    *opened = parent;
    return ce_journal_make_folders(journal, parent, err) &&
           ce_journal_open_folder(journal, ce_resolve_path(journal->arena, parent), err);
}

static bool move_away(const struct ce_commit *commit, const char *place, struct ce_error *err)
{
    const char *path;
    return ce_stages_new_path(commit->stages, place, &path, err) &&
           ce_journal_move(commit->journal, place, path, err);
}

static bool move_into_place(const struct ce_commit *commit, struct ce_error *err)
{
    const char *opened = "";
    CE_EACH (path, commit->removals)
        if (!open_parent(commit->journal, *path, &opened, err) || !move_away(commit, *path, err))
            return false;
    for (size_t i = 0; i < commit->plan->tree->count; i++) {
        const struct ce_step *step = &commit->plan->steps[i];
        if (!step->moves)
            continue;
        if (!open_parent(commit->journal, step->place, &opened, err) ||
            (step->found != CE_ABSENT && !move_away(commit, step->place, err)) ||
            !ce_journal_move(commit->journal, commit->staged->nodes[i].path, step->place, err))
            return false;
    }
    return true;
}

static bool metadata_differs(const struct ce_node *node, const struct ce_step *step)
{
    return step->state.modified / ce_os_traits.time_grain !=
               node->stamp.modified / ce_os_traits.time_grain ||
           (node->kind != CE_NODE_SYMLINK && (step->mode ^ node->mode) & ce_os_traits.kept_modes);
}

static bool set_metadata(const struct ce_node *node, const char *place, struct ce_error *err)
{
    return (node->kind == CE_NODE_SYMLINK || ce_os_set_mode(place, node->mode, err)) &&
           ce_os_set_time(place, node->stamp.modified, err);
}

static bool update_kept_files(const struct ce_commit *commit, struct ce_error *err)
{
    for (size_t i = 0; i < commit->plan->tree->count; i++) {
        const struct ce_node *node = &commit->plan->tree->items[i];
        const struct ce_step *step = &commit->plan->steps[i];
        if (step->action != CE_KEEP ||
            (node->kind != CE_NODE_FILE && node->kind != CE_NODE_SYMLINK) ||
            !metadata_differs(node, step))
            continue;
        struct ce_stat old = {
            .type = step->found, .mode = step->mode, .modified = step->state.modified};
        ce_journal_note(commit->journal, step->place, &old);
        if (!set_metadata(node, step->place, err))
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
        !update_kept_files(commit, err))
        return false;
    add_known_files(commit, published, known);
    return true;
}

/* Children come first, since a folder's mode may shut us out. A folder that is not ours to change,
 * such as a mounted workspace, keeps its own mode and time. */
bool ce_restore_finish_folders(const struct ce_commit *commit, struct ce_error *err)
{
    const struct ce_tree *tree = commit->plan->tree;
    bool *has_new_child = CE_NEW(commit->journal->arena, bool, tree->count);
    for (size_t i = tree->count; i--;) {
        const struct ce_node *node = &tree->items[i];
        const struct ce_step *step = &commit->plan->steps[i];
        if (step->moves && node->parent != CE_NO_NODE)
            has_new_child[node->parent] = true;
        if (node->kind != CE_NODE_FOLDER || step->action == CE_SKIP)
            continue;
        bool changed = step->action == CE_CREATE || has_new_child[i] || commit->removals->count ||
                       metadata_differs(node, step) ||
                       ce_stages_changed_folder(commit->stages, step->place);
        if (changed && !set_metadata(node, step->place, err) && err->kind != CE_DENIED)
            return false;
    }
    return true;
}
