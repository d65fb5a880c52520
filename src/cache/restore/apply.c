#include "apply.h"

#include "cache/repo/repo.h"
#include "cache/tree/inputs.h"
#include "cache/tree/windows_compat.h"
#include "commit.h"
#include "target_lock.h"
#include "write_files.h"

/* What a restore learns from the disk before it changes anything. */
struct survey {
    struct ce_tree inputs;
    struct ce_restore_plan plan;
    struct ce_strings removals;    /* what --clean takes away */
    struct ce_strings extra_files; /* files that the entry lacks and that stay */
    uint64_t removed;
};

static bool take_survey(struct ce_cache *cache, const struct ce_restore_request *request,
                        const struct ce_path_rules *rules, const struct ce_entry *entry,
                        const struct ce_target *target, const struct ce_stat_cache *known,
                        struct survey *survey, struct ce_error *err)
{
    struct ce_patterns saved;
    struct ce_extras extras = {0};
    if (!ce_patterns_parse(cache->arena, request->where.folder, &entry->patterns, &saved, err))
        return err->kind == CE_USAGE && ce_fail(err, CE_INTEGRITY, "its paths are malformed");
    if (!ce_inputs_record(cache, &request->where.inputs, &saved, &survey->inputs, err) ||
        !ce_restore_plan(cache->context, target, known, request->clean, &survey->plan, err))
        return false;
    if ((request->clean || survey->inputs.count) &&
        !ce_restore_find_extras(cache->context, rules, &saved, target->tree, &extras, err))
        return false;
    if (request->clean) {
        survey->removals = extras.outermost;
        survey->removed = extras.count;
    } else {
        survey->extra_files = extras.files;
    }
    return true;
}

/* The stages hold what was replaced, so they go only once that is back. */
static void roll_back(const struct ce_context *context, const struct ce_commit *commit)
{
    if (!ce_journal_undo_moves(commit->journal)) {
        ce_log(context, CE_NOTICE,
               "the target could not be put back as it was; the next restore completes it");
        return;
    }
    ce_stages_remove(commit->stages);
    ce_journal_undo_rest(commit->journal);
}

static bool write_target(struct ce_cache *cache, struct ce_entry *entry,
                         const struct survey *survey, struct ce_stat_cache *known,
                         struct ce_staged *staged, uint64_t *inputs_changed, struct ce_error *err)
{
    struct ce_journal journal = {.arena = cache->arena};
    struct ce_stages *stages = ce_stages_open(&survey->plan, &journal);
    struct ce_commit commit = {&survey->plan, staged, &survey->removals, stages, &journal};
    bool ok = ce_stages_lay_out(stages, staged, err) &&
              ce_restore_write_files(cache, entry, &survey->plan, staged, err) &&
              ce_stages_flush(stages, err) && ce_restore_commit(&commit, known, err) &&
              ce_inputs_retime(cache, entry, &survey->inputs, &survey->extra_files, &journal,
                               inputs_changed, err);
    if (!ok) {
        roll_back(cache->context, &commit);
        return false;
    }
    ce_stages_remove(stages);
    ce_journal_close_folders(&journal);
    return ce_restore_finish_folders(&commit, err);
}

bool ce_restore_apply(struct ce_cache *cache, const struct ce_restore_request *request,
                      const struct ce_path_rules *rules, struct ce_entry *entry,
                      const struct ce_target *target, struct ce_restore_result *result,
                      bool *all_frames_local, struct ce_error *err)
{
    struct ce_target_lock *lock;
    struct ce_stat_cache known = {0};
    struct survey survey = {0};
    struct ce_staged staged = {0};
    bool ok = ce_target_lock_take(cache, target, &lock, err);
    if (ok)
        ce_stat_cache_open(cache->index, ce_stat_cache_scope(cache->arena, "outputs", target->tree),
                           &known);
    ok = ok && take_survey(cache, request, rules, entry, target, &known, &survey, err) &&
         write_target(cache, entry, &survey, &known, &staged, &result->inputs_changed, err);
    bool leaves_notes = ok && !request->where.no_local_copy;
    if (leaves_notes)
        ce_windows_remember_metadata(cache, target->tree, staged.links_as_files);
    ce_stat_cache_close(&known, leaves_notes);
    ce_target_lock_release(lock);
    result->files_written = survey.plan.files_to_write;
    result->bytes_written = survey.plan.bytes_to_write;
    result->removed = survey.removed;
    *all_frames_local = staged.all_frames_local;
    return ok;
}
