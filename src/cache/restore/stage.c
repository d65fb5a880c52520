#include "stage.h"

#include "cache/tree/journal.h"
#include "cache/tree/walk.h"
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
    const struct ce_restore_plan *plan;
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
struct ce_stages *ce_stages_open(struct ce_arena *arena, const struct ce_restore_plan *plan)
{
    struct ce_stages *stages = CE_NEW(arena, struct ce_stages, 1);
    struct ce_map searched = {0};
    const char *roots = ce_stat_cache_scope(arena, "outputs", plan->tree);
    struct ce_digest digest = ce_sha256_of(roots, strlen(roots));
    *stages = (struct ce_stages){
        .arena = arena,
        .plan = plan,
        .journal = ce_journal_new(arena),
        .prefix = ce_format(arena, CE_STAGE_PREFIX "%.12s", ce_digest_hex(&digest).text)};
    for (size_t i = 0; i < plan->tree->count; i++) {
        const struct ce_step *step = &plan->steps[i];
        uint32_t parent = plan->tree->items[i].parent;
        if (parent == CE_NO_NODE && step->place) {
            for (const char *folder = step->place; !ce_map_add(&searched, folder, folder);
                 folder = ce_path_parent(arena, folder))
                remove_abandoned(stages, folder);
        } else if (step->found == CE_FOLDER &&
                   !ce_os_same_mount(step->place, plan->steps[parent].place)) {
            remove_abandoned(stages, step->place);
        }
    }
    ce_map_free(&searched);
    return stages;
}

static const char *outermost_on_mount(const struct ce_restore_plan *plan, const char *folder)
{
    for (size_t i = 0; i < plan->tree->count; i++) {
        const struct ce_step *step = &plan->steps[i];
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
    const char *holder = outermost_on_mount(stages->plan, near);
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

bool ce_stages_new_path(struct ce_stages *stages, const char *place, const char **path,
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
    uint64_t needed = stages->plan->bytes_to_write, available = 0, on_volume;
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
    const struct ce_restore_plan *plan = stages->plan;
    struct ce_staged_node *nodes = CE_NEW(stages->arena, struct ce_staged_node, plan->tree->count);
    *staged = (struct ce_staged){.nodes = nodes};
    for (size_t i = 0; i < plan->tree->count; i++) {
        const struct ce_node *node = &plan->tree->items[i];
        const struct ce_step *step = &plan->steps[i];
        if (step->moves && !ce_stages_new_path(stages, step->place, &nodes[i].path, err))
            return false;
        if (!step->moves && step->action == CE_CREATE)
            nodes[i].path = ce_path_join(stages->arena, nodes[node->parent].path, node->name);
    }
    return check_space(stages, err);
}

bool ce_stages_are_below(const struct ce_stages *stages, const char *folder)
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
