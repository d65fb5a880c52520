#include "apply.h"

#include "cache/repo/repo.h"
#include "cache/tree/inputs.h"
#include "cache/tree/windows_compat.h"
#include "commit.h"
#include "target_lock.h"
#include "write_files.h"

/* What a restore learns from the disk before it changes anything. */
struct survey {
    struct ce_inputs inputs;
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
    if (!ce_patterns_parse_for(cache->arena, &request->where, &entry->patterns, &saved, err))
        return err->kind == CE_USAGE && ce_fail(err, CE_INTEGRITY, "its paths are malformed");
    if (!ce_inputs_record(cache, &request->where.inputs, &saved, &survey->inputs.tree, err) ||
        !ce_restore_plan(cache->context, target, known, request->clean, &survey->plan, err))
        return false;
    if (!ce_patterns_parse(cache->arena, NULL, &request->where.inputs, &survey->inputs.patterns,
                           err))
        return false;
    if ((request->clean || survey->inputs.tree.count) &&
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
    bool undone = ce_journal_undo(commit->journal);
    ce_stages_close(commit->stages, undone ? CE_STAGES_ROLLED_BACK : CE_STAGES_IN_USE);
    if (!undone)
        ce_log(context, CE_NOTICE,
               "the target could not be put back as it was; the next restore completes it");
}

static bool write_target(struct ce_cache *cache, struct ce_entry *entry,
                         const struct survey *survey, struct ce_stat_cache *known,
                         struct ce_staged *staged, uint64_t *inputs_changed, struct ce_error *err)
{
    struct ce_commit commit = {.arena = cache->arena,
                               .plan = &survey->plan,
                               .staged = staged,
                               .removals = &survey->removals,
                               .stages = ce_stages_open(cache->arena, &survey->plan),
                               .journal = ce_journal_new(cache->arena)};
    bool ok = ce_stages_lay_out(commit.stages, staged, err) &&
              ce_restore_write_files(cache, entry, &survey->plan, staged, err) &&
              ce_stages_flush(commit.stages, err) && ce_restore_commit(&commit, known, err) &&
              ce_inputs_retime(cache->context, entry, &survey->inputs, &survey->extra_files,
                               commit.journal, inputs_changed, err);
    if (!ok) {
        roll_back(cache->context, &commit);
        return false;
    }
    /* The replaced files are gone from here on, so the restore stands whatever happens. */
    ce_stages_close(commit.stages, CE_STAGES_COMMITTED);
    if (!ce_restore_finish_folders(&commit, err))
        ce_log(cache->context, CE_NOTICE, "the files are restored, but: %s", err->message);
    return true;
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
