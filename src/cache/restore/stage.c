#include "stage.h"

#include "cache/tree/scan.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/nofollow.h"
#include "cudaenv/os/os.h"

/* Threads that create files in one folder wait for each other, so a stage has many folders. */
#define NAMES_PER_FOLDER 64
/* Where there are no locks, a stage of this age counts as that of a killed restore. */
#define ABANDONED_AFTER (CE_SECOND * 24 * 3600)

struct stage {
    const char *path;
    struct ce_file lock; /* It tells restores on other machines that the stage is in use. */
    size_t paths_given;
};

struct ce_stages {
    struct ce_arena *arena;
    const struct ce_diff *diff;
    struct ce_journal *journal; /* of the folders that hold the stages */
    const char *prefix;         /* of each stage's name; it follows from the roots */
    struct ce_strings holders;  /* the folders in which a stage was made or removed */
    const char *last_parent;    /* the folder that was last asked about, and its stage */
    size_t last_stage;
    CE_VECTOR(struct stage);
};

static enum ce_lock_result lock_stage(struct ce_arena *arena, const char *stage,
                                      struct ce_file *lock)
{
    struct ce_error ignored;
    if (!ce_os_nofollow_open(ce_path_join(arena, stage, "lock"), CE_OPEN_UPDATE, lock, &ignored))
        return CE_LOCK_UNSUPPORTED;
    return ce_os_try_lock(lock, false);
}

static bool is_abandoned(struct ce_arena *arena, const char *stage)
{
    struct ce_error ignored;
    struct ce_stat stat;
    struct ce_file lock;
    if (!ce_os_stat(stage, &stat, &ignored))
        return false;
    enum ce_lock_result result = lock_stage(arena, stage, &lock);
    ce_os_close_quietly(&lock);
    return result == CE_LOCK_HELD ||
           (result == CE_LOCK_UNSUPPORTED && stat.modified < ce_os_now() - ABANDONED_AFTER);
}

static void remove_abandoned(struct ce_stages *stages, const char *folder)
{
    struct ce_arena scratch = {0};
    struct ce_strings names = {0};
    struct ce_error ignored;
    ce_os_list(&scratch, folder, &names, &ignored);
    CE_EACH (name, &names) {
        if (!ce_after(*name, stages->prefix))
            continue;
        const char *stage = ce_path_join(&scratch, folder, *name);
        if (is_abandoned(&scratch, stage)) {
            ce_remove_tree_quietly(stage);
            ce_strings_add_once(stages->arena, &stages->holders, folder);
        }
    }
    ce_arena_free(&scratch);
}

/* A stage is only ever made in or above a root, or in a folder at the top of a mount. */
struct ce_stages *ce_stages_open(struct ce_arena *arena, const struct ce_diff *diff)
{
    struct ce_stages *stages = CE_NEW(arena, struct ce_stages, 1);
    struct ce_map searched = {0};
    const char *roots = ce_stat_cache_scope(arena, "outputs", diff->tree);
    *stages = (struct ce_stages){
        .arena = arena,
        .diff = diff,
        .journal = ce_journal_new(arena),
        .prefix = ce_format(arena, CE_STAGE_PREFIX "%s", ce_text_digest(arena, roots, 12))};
    for (size_t i = 0; i < diff->tree->count; i++) {
        const struct ce_step *step = &diff->steps[i];
        uint32_t parent = diff->tree->items[i].parent;
        if (parent == CE_NO_NODE && step->place) {
            for (const char *folder = step->place; !ce_map_add(&searched, folder, folder);
                 folder = ce_path_parent(arena, folder))
                remove_abandoned(stages, folder);
        } else if (step->found == CE_FOLDER &&
                   !ce_os_same_mount(step->place, diff->steps[parent].place)) {
            remove_abandoned(stages, step->place);
        }
    }
    ce_map_free(&searched);
    return stages;
}

static const char *outermost_on_mount(const struct ce_diff *diff, const char *folder)
{
    for (size_t i = 0; i < diff->tree->count; i++) {
        const struct ce_step *step = &diff->steps[i];
        if (step->action == CE_KEEP && step->found == CE_FOLDER &&
            ce_path_inside(folder, step->place) && ce_os_same_mount(folder, step->place))
            return step->place;
    }
    return folder;
}

/* The name is random, so that two restores never share a stage, and the mode keeps other users from
 * what is staged. */
static bool make_stage(struct ce_stages *stages, const char *near, struct ce_error *err)
{
    struct ce_arena *arena = stages->arena;
    const char *holder = outermost_on_mount(stages->diff, near);
    struct stage stage = {
        .path = ce_path_join(arena, holder,
                             ce_format(arena, "%s-%.12s", stages->prefix, ce_random_name().text))};
    if (!ce_journal_open_folder(stages->journal, holder, err) ||
        !ce_os_nofollow_make_folder(stage.path, 0700, err))
        return false;
    lock_stage(arena, stage.path, &stage.lock);
    CE_PUSH(arena, stages, stage);
    ce_strings_add_once(arena, &stages->holders, holder);
    return true;
}

/* Sets `last_stage` to the stage on the mount of `parent`, which need not exist yet. */
static bool choose_stage(struct ce_stages *stages, const char *parent, struct ce_error *err)
{
    if (stages->last_parent && ce_equal(parent, stages->last_parent))
        return true;
    const char *folder = parent;
    while (ce_type_of(folder) != CE_FOLDER && *ce_path_name(folder))
        folder = ce_path_parent(stages->arena, folder);
    size_t i = 0;
    while (i < stages->count && !ce_os_same_mount(folder, stages->items[i].path))
        i++;
    if (i == stages->count && !make_stage(stages, folder, err))
        return false;
    stages->last_parent = parent;
    stages->last_stage = i;
    return true;
}

/* Gives a free path from which and to which `place` can be renamed. */
static bool new_path(struct ce_stages *stages, const char *place, const char **path,
                     struct ce_error *err)
{
    if (!choose_stage(stages, ce_path_parent(stages->arena, place), err))
        return false;
    struct stage *stage = &stages->items[stages->last_stage];
    size_t number = stage->paths_given++;
    *path = ce_format(stages->arena, "%s/%zx/%zx", stage->path, number / NAMES_PER_FOLDER, number);
    return number % NAMES_PER_FOLDER != 0 ||
           ce_os_nofollow_make_folder(ce_path_parent(stages->arena, *path), 0700, err);
}

static bool check_space(const struct ce_stages *stages, struct ce_error *err)
{
    uint64_t needed = stages->diff->bytes_to_write, available = 0, on_volume;
    CE_EACH (stage, stages) {
        if (!ce_os_free_space(stage->path, &on_volume, err))
            return false;
        available += CE_MIN(on_volume, UINT64_MAX - available);
    }
    return needed <= available ||
           ce_fail(err, CE_NO_SPACE, "not enough space: it needs %s, and %s is free",
                   ce_format_size(stages->arena, needed), ce_format_size(stages->arena, available));
}

bool ce_stages_lay_out(struct ce_stages *stages, struct ce_staged *staged, struct ce_error *err)
{
    const struct ce_diff *diff = stages->diff;
    struct ce_staged_node *nodes = CE_NEW(stages->arena, struct ce_staged_node, diff->tree->count);
    *staged = (struct ce_staged){.nodes = nodes};
    for (size_t i = 0; i < diff->tree->count; i++) {
        const struct ce_node *node = &diff->tree->items[i];
        const struct ce_step *step = &diff->steps[i];
        if (step->moves && !new_path(stages, step->place, &nodes[i].path, err))
            return false;
        if (!step->moves && step->action == CE_CREATE)
            nodes[i].path = ce_path_join(stages->arena, nodes[node->parent].path, node->name);
    }
    return check_space(stages, err);
}

/* Whether a stage is or was somewhere below this folder. Removing one changes a folder's time. */
static bool has_stage_below(const struct ce_stages *stages, const char *folder)
{
    CE_EACH (holder, &stages->holders)
        if (ce_path_inside(*holder, folder))
            return true;
    return false;
}

bool ce_stages_flush(const struct ce_stages *stages, struct ce_error *err)
{
    CE_EACH (stage, stages)
        if (!ce_flush_before_publishing(stage->path, err))
            return false;
    return true;
}

void ce_stages_close(struct ce_stages *stages, enum ce_stages_ending ending)
{
    struct ce_error ignored;
    CE_EACH (stage, stages) {
        ce_os_close_quietly(&stage->lock);
        if (ending != CE_STAGES_IN_USE)
            ce_remove_tree_quietly(stage->path);
    }
    if (ending == CE_STAGES_ROLLED_BACK)
        ce_journal_undo(stages->journal);
    else if (ending == CE_STAGES_COMMITTED)
        ce_journal_close_folders(stages->journal, &ignored);
}

/* Makes room at `place`. `opened` is the folder of the call before, which is most often the same.
 */
static bool clear_place(const struct ce_commit *commit, const char *place, bool occupied,
                        const char **opened, struct ce_error *err)
{
    const char *parent = ce_path_parent(commit->arena, place), *in_stage = NULL;
    /* A stage comes first, so that it notes its folder as that was before the restore. */
    if (occupied && !new_path(commit->stages, place, &in_stage, err))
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
    for (size_t i = 0; i < commit->diff->tree->count; i++) {
        const struct ce_step *step = &commit->diff->steps[i];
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
               node->state.modified / ce_os_traits.time_grain ||
           (node->kind != CE_NODE_SYMLINK && (step->mode ^ node->mode) & ce_os_traits.kept_modes);
}

/* A folder that is not ours to change, such as a mounted workspace, keeps its own mode and time. */
static bool set_metadata(const struct ce_commit *commit, size_t index, bool with_mode,
                         struct ce_error *err)
{
    const struct ce_node *node = &commit->diff->tree->items[index];
    uint32_t mode = node->mode;
    return ce_journal_set_metadata(commit->journal, commit->diff->steps[index].place,
                                   with_mode ? &mode : NULL, node->state.modified, err) ||
           (node->kind == CE_NODE_FOLDER && err->kind == CE_DENIED);
}

/* Children come first, since a folder's mode may shut us out. A folder with a stage below it must
 * stay open for now. It gets its time all the same, so that a file system which refuses that is
 * found out while the restore can still be taken back. */
static bool update_metadata(const struct ce_commit *commit, struct ce_error *err)
{
    const struct ce_tree *tree = commit->diff->tree;
    bool *has_new_child = CE_NEW(commit->arena, bool, tree->count);
    for (size_t i = tree->count; i--;) {
        const struct ce_node *node = &tree->items[i];
        const struct ce_step *step = &commit->diff->steps[i];
        if (step->moves && node->parent != CE_NO_NODE)
            has_new_child[node->parent] = true;
        if (step->action == CE_SKIP || node->kind == CE_NODE_ANCESTOR ||
            node->kind == CE_NODE_HARDLINK)
            continue;
        bool is_folder = node->kind == CE_NODE_FOLDER;
        bool changed = step->action == CE_KEEP ? metadata_differs(node, step) : is_folder;
        changed |= is_folder && (has_new_child[i] || commit->removals->count);
        if (changed && !set_metadata(commit, i, !has_stage_below(commit->stages, step->place), err))
            return false;
    }
    return true;
}

/* Nobody could edit a staged file before it was `published`, so a state that was stable by then
 * holds. A file that is moved on its own gets a new state from the move. */
static void add_known_files(const struct ce_commit *commit, int64_t published,
                            struct ce_stat_cache *known)
{
    for (size_t i = 0; i < commit->diff->tree->count; i++) {
        const struct ce_node *node = &commit->diff->tree->items[i];
        const struct ce_step *step = &commit->diff->steps[i];
        const struct ce_staged_node *staged = &commit->staged->nodes[i];
        if (node->kind != CE_NODE_FILE)
            continue;
        if (step->action == CE_KEEP && step->stable && !metadata_differs(node, step))
            ce_stat_cache_add(known, &step->state, node->extents, node->extent_count);
        else if (staged->has_state && !step->moves &&
                 ce_stable_at(staged->state.changed) <= published)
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
    for (size_t i = commit->diff->tree->count; i--;) {
        const struct ce_step *step = &commit->diff->steps[i];
        if (commit->diff->tree->items[i].kind == CE_NODE_FOLDER && step->action == CE_KEEP &&
            has_stage_below(commit->stages, step->place) && !set_metadata(commit, i, true, err))
            return false;
    }
    return true;
}
