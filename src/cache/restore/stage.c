#include "stage.h"

#include "cache/tree/walk.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* Threads that create files in one folder wait for each other, so a stage has many folders. */
#define NAMES_PER_FOLDER 64

struct stage {
    const char *path;
    uint64_t device;
};

struct ce_stages {
    struct ce_arena *arena;
    const struct ce_restore_plan *plan;
    struct ce_journal *journal;
    const char *name; /* of each stage; it follows from the roots */
    size_t paths_given;
    struct ce_strings changed_folders;
    CE_VECTOR(struct stage);
};

static void remove_leftover(struct ce_stages *stages, const char *folder)
{
    const char *stage = ce_path_join(stages->arena, folder, stages->name);
    if (ce_type_of(stage) != CE_ABSENT)
        CE_PUSH(stages->arena, &stages->changed_folders, folder);
    ce_remove_tree_quietly(stage);
}

/* A stage is only ever made in or above a root, or in a folder at the top of a volume. */
struct ce_stages *ce_stages_open(const struct ce_restore_plan *plan, struct ce_journal *journal)
{
    struct ce_arena *arena = journal->arena;
    struct ce_stages *stages = CE_NEW(arena, struct ce_stages, 1);
    const char *roots = ce_stat_cache_scope(arena, "outputs", plan->tree);
    struct ce_digest digest = ce_sha256_of(roots, strlen(roots));
    *stages = (struct ce_stages){
        .arena = arena,
        .plan = plan,
        .journal = journal,
        .name = ce_format(arena, CE_STAGE_PREFIX "%.12s", ce_digest_hex(&digest).text)};
    for (size_t i = 0; i < plan->tree->count; i++) {
        const struct ce_step *step = &plan->steps[i];
        uint32_t parent = plan->tree->items[i].parent;
        if (parent == CE_NO_NODE && step->place)
            for (const char *folder = step->place, *child = ""; !ce_equal(folder, child);
                 folder = ce_path_parent(arena, child = folder))
                remove_leftover(stages, folder);
        else if (step->found == CE_FOLDER && step->state.device != plan->steps[parent].state.device)
            remove_leftover(stages, step->place);
    }
    return stages;
}

static bool nearest_folder(struct ce_arena *arena, const char *place, const char **folder,
                           struct ce_stat *stat, struct ce_error *err)
{
    *folder = place;
    do
        *folder = ce_path_parent(arena, *folder);
    while (ce_type_of(*folder) != CE_FOLDER && **folder);
    return ce_os_stat_target(*folder, stat, err);
}

static const char *outermost_on_volume(const struct ce_restore_plan *plan, const char *folder,
                                       uint64_t device)
{
    for (size_t i = 0; i < plan->tree->count; i++) {
        const struct ce_step *step = &plan->steps[i];
        if (step->action == CE_KEEP && step->found == CE_FOLDER && step->state.device == device &&
            ce_path_inside(folder, step->place))
            return step->place;
    }
    return folder;
}

static bool make_stage(struct ce_stages *stages, const char *near, uint64_t device,
                       struct ce_error *err)
{
    struct ce_arena *arena = stages->arena;
    const char *folder = ce_resolve_path(
        arena, outermost_on_volume(stages->plan, ce_resolve_path(arena, near), device));
    const char *path = ce_path_join(arena, folder, stages->name);
    if (!ce_journal_open_folder(stages->journal, folder, err) || !ce_remove_tree(path, err) ||
        !ce_os_make_folder(path, err))
        return false;
    CE_PUSH(arena, stages, (struct stage){path, device});
    CE_PUSH(arena, &stages->changed_folders, folder);
    return true;
}

bool ce_stages_new_path(struct ce_stages *stages, const char *place, const char **path,
                        struct ce_error *err)
{
    const char *folder;
    struct ce_stat stat;
    size_t i = 0;
    if (!nearest_folder(stages->arena, place, &folder, &stat, err))
        return false;
    while (i < stages->count && stages->items[i].device != stat.device)
        i++;
    if (i == stages->count && !make_stage(stages, folder, stat.device, err))
        return false;
    size_t number = stages->paths_given++;
    *path = ce_format(stages->arena, "%s/%zx/%zx", stages->items[i].path, number / NAMES_PER_FOLDER,
                      number);
    return ce_make_parents(*path, err);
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
           ce_fail(err, CE_FAILED, "not enough space: it needs %s, and %s is free",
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

bool ce_stages_changed_folder(const struct ce_stages *stages, const char *folder)
{
    return ce_strings_has(&stages->changed_folders, folder);
}

bool ce_stages_flush(const struct ce_stages *stages, struct ce_error *err)
{
    CE_EACH (stage, stages)
        if (!ce_flush_before_publishing(stage->path, err))
            return false;
    return true;
}

void ce_stages_remove(struct ce_stages *stages)
{
    CE_EACH (stage, stages)
        ce_remove_tree_quietly(stage->path);
}
