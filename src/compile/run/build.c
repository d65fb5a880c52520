#include "build.h"

#include "compile/inputs/collect.h"
#include "compile/inputs/state.h"
#include "compile/steps/cicc.h"
#include "compile/steps/translate.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "replay.h"

struct build {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    struct ce_replay replay;
    struct ce_direct_entry entry;
    struct ce_digest fingerprint;
    bool has_entry;
};

/* The files are read after the preprocessor has read them. They are known to be the same only if
 * none has changed since a tick before it started, so a file that was written just before this
 * call is given that long. */
static bool preprocess_and_collect(struct build *build, int64_t called, struct ce_answer *answer,
                                   struct ce_error *err)
{
    const struct ce_job *job = build->job;
    struct ce_replay *replay = &build->replay;
    int64_t waited = ce_os_ticks() - called;
    if (waited < CE_FILE_TICK)
        ce_os_sleep(CE_FILE_TICK - waited);
    int64_t started = ce_os_now();
    if (!ce_replay_preprocess(replay, answer, err))
        return false;
    struct ce_inputs *inputs = &build->entry.inputs;
    build->has_entry = ce_inputs_collect(job, &replay->plan, &replay->toolchain, replay->passes,
                                         &build->entry, err) &&
                       (ce_inputs_fingerprint(job, inputs, started, &build->fingerprint) ||
                        ce_fail(err, CE_FAILED, "a file changed during the compile"));
    if (!build->has_entry)
        ce_log(job->context, CE_DETAIL, "No direct hit can follow: %s", err->message);
    return true;
}

static bool find_by_tokens(const struct build *build, struct ce_answer *answer)
{
    if (ce_has_messages(ce_replay_messages(&build->replay)) ||
        !ce_compile_result_load(build->job, &build->entry.result_key, &answer->result) ||
        answer->result.messages_have_positions)
        return false;
    answer->messages = answer->result.messages;
    return true;
}

static enum ce_counter outcome_of(const struct ce_replay *replay)
{
    enum ce_counter outcome = CE_COUNT_MISSES;
    for (size_t i = 0; i < replay->plan.steps.count; i++) {
        if (replay->runs[i].source == CE_STEP_FROM_IR)
            return CE_COUNT_IR_HITS;
        if (replay->runs[i].source == CE_STEP_FROM_STORE)
            outcome = CE_COUNT_STEP_HITS;
    }
    return outcome;
}

static void note_for_next_time(const struct build *build)
{
    const struct ce_replay *replay = &build->replay;
    struct ce_manifest *manifest = &build->lookup->manifest;
    manifest->ir_pays = false;
    for (size_t i = 0; i < replay->plan.steps.count; i++)
        if (replay->runs[i].step->tool == CE_TOOL_CICC)
            manifest->ir_pays |= ce_cicc_ir_pays(replay, &replay->runs[i]);
    if (ce_module_id_is_random(replay->module_id)) {
        manifest->random_id = replay->module_id;
        manifest->random_id_owner = build->job->output;
    }
}

static bool run_steps(struct build *build, struct ce_answer *answer, enum ce_counter *outcome,
                      struct ce_error *err)
{
    const struct ce_job *job = build->job;
    const struct ce_manifest *manifest = &build->lookup->manifest;
    struct ce_replay *replay = &build->replay;
    /* A remote that has never seen the command is unlikely to have its steps. */
    replay->lookup_scope = build->lookup->known_to_remote ? CE_RESULT_ANYWHERE : CE_RESULT_LOCAL;
    replay->tries_ir = manifest->ir_pays || job->ir_use == CE_IR_ALWAYS;
    bool owns_id = ce_equal(manifest->random_id_owner, job->output);
    if (!ce_replay_finish(replay, owns_id ? manifest->random_id : "", answer, err))
        return false;
    *outcome = answer->status ? CE_COUNT_ERRORS : outcome_of(replay);
    if (answer->status)
        return true;
    if (*answer->result.owner) {
        struct ce_buf fields = ce_key_start("result for one output");
        ce_put_digest(&fields, &build->entry.result_key);
        ce_put_text(&fields, answer->result.owner);
        build->entry.result_key = ce_key_finish(&fields);
    }
    struct ce_buf record = {0};
    ce_compile_result_encode(&record, &answer->result);
    ce_compile_store_put(job->store, &build->entry.result_key, CE_RESULT_ANYWHERE, &record);
    note_for_next_time(build);
    return true;
}

static const char *relative_output(const struct ce_job *job)
{
    return ce_path_relative(job->arena, job->folder, ce_path_clean(job->arena, job->output));
}

/* Sources of one name in different folders can share a manifest. Within one build their outputs
 * differ, and that keeps each from taking another's paths. */
static struct ce_origin origin_for(const struct build *build)
{
    const struct ce_manifest *manifest = &build->lookup->manifest;
    bool is_ours = ce_equal(manifest->origin_output, relative_output(build->job));
    return is_ours ? manifest->origin : (struct ce_origin){0};
}

static bool answer_call(struct build *build, struct ce_answer *answer, enum ce_counter *outcome,
                        struct ce_error *err)
{
    const struct ce_job *job = build->job;
    struct ce_replay *replay = &build->replay;
    struct ce_direct_entry *entry = &build->entry;
    int64_t called = ce_os_ticks();
    const struct ce_origin origin = origin_for(build);
    if (!ce_replay_begin(job, &origin, replay, err) ||
        !ce_toolchain_inspect(job, &replay->plan, &replay->toolchain, err) ||
        !preprocess_and_collect(build, called, answer, err))
        return false;
    entry->result_key = ce_replay_key(replay);
    *outcome = CE_COUNT_TOKEN_HITS;
    if (!find_by_tokens(build, answer) && !run_steps(build, answer, outcome, err))
        return false;
    answer->messages.errors =
        ce_format(job->arena, "%s%s", replay->plan.warnings, answer->messages.errors);
    entry->binding = CE_MAX(entry->binding, ce_replay_binding(replay));
    entry->messages = answer->messages;
    entry->dependencies = answer->dependencies;
    build->lookup->manifest.origin = replay->origin;
    build->lookup->manifest.origin_output = relative_output(job);
    if (!answer->status)
        ce_direct_record(job, build->lookup, build->has_entry ? entry : NULL, &build->fingerprint);
    return true;
}

bool ce_build(const struct ce_job *job, struct ce_direct_lookup *lookup, struct ce_answer *answer,
              enum ce_counter *outcome, struct ce_error *err)
{
    struct build build = {.job = job, .lookup = lookup};
    bool ok = answer_call(&build, answer, outcome, err);
    ce_replay_end(&build.replay);
    return ok;
}

bool ce_build_again(const struct ce_job *job, const struct ce_compile_result *result,
                    struct ce_answer *answer, struct ce_error *err)
{
    struct ce_job uncached = *job;
    uncached.store = NULL;
    struct ce_replay replay;
    bool ok = ce_replay_begin(&uncached, &result->origin, &replay, err) &&
              ce_replay_preprocess(&replay, answer, err) &&
              ce_replay_finish(&replay, result->module_id, answer, err);
    ce_replay_end(&replay);
    return ok;
}
