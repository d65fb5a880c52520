#include "tokens.h"

#include "compile/graph/scratch.h"
#include "compile/inputs/collect.h"
#include "compile/nvcc/cicc.h"
#include "compile/nvcc/module_id.h"
#include "compile/nvcc/replay.h"
#include "cudaenv/core/text.h"

struct build {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    struct ce_replay replay;
    struct ce_collection collection;
    bool has_entry; /* The collection decides the result, so a direct entry can be made. */
    struct ce_digest tokens_key;
    ce_binding id_binding;
};

/* Learns the toolchain, runs the passes, and lists the inputs of both. */
static bool observe(struct build *build, struct ce_answer *answer, struct ce_error *err)
{
    const struct ce_job *job = build->job;
    struct ce_replay *replay = &build->replay;
    int64_t started = ce_os_now();
    if (!ce_toolchain_inspect(job, &replay->plan, &replay->toolchain, err) ||
        !ce_replay_preprocess(replay, answer, err))
        return false;
    build->has_entry = ce_inputs_collect(job, &replay->plan, &replay->toolchain, replay->passes,
                                         started, &build->collection, err);
    if (!build->has_entry)
        ce_log(job->context, CE_DETAIL, "No direct hit can follow: %s", err->message);
    return true;
}

/* The files are read after the preprocessor has read them. They are known to be the same only if
 * none has changed since a tick before it started, so a file that was written just before this
 * call is given that long.
 *
 * A folder that was swapped meanwhile looks like one in which a build is writing. Then the passes
 * run again, and they are known to have read the inputs if those were the same before and after. */
static bool preprocess_and_collect(struct build *build, int64_t called, struct ce_answer *answer,
                                   struct ce_error *err)
{
    int64_t waited = ce_os_ticks() - called;
    if (waited < CE_FILE_TICK)
        ce_os_sleep(CE_FILE_TICK - waited);
    if (!observe(build, answer, err))
        return false;
    const struct ce_fingerprint before = build->collection.fingerprint;
    if (!build->has_entry || !before.may_have_moved)
        return true;
    ce_log(build->job->context, CE_DETAIL, "Preprocessing again, since a folder has changed");
    if (!observe(build, answer, err))
        return false;
    build->has_entry &= ce_digest_equal(&before.digest, &build->collection.fingerprint.digest);
    return true;
}

static struct ce_digest result_key(const struct build *build)
{
    struct ce_buf fields = ce_key_start("result in its place");
    ce_put_digest(&fields, &build->tokens_key);
    ce_put_bound_paths(build->job, build->id_binding, &fields);
    return ce_key_finish(&fields);
}

/* Only the result shows what its module id ties it to, so each possible key is tried. */
static bool find_by_tokens(struct build *build, struct ce_answer *answer)
{
    static const ce_binding bindings[] = {0, CE_BOUND_TO_SOURCE,
                                          CE_BOUND_TO_SOURCE | CE_BOUND_TO_OUTPUT};
    if (ce_has_messages(ce_replay_messages(&build->replay)))
        return false;
    for (size_t i = 0; i < CE_COUNT(bindings); i++) {
        build->id_binding = bindings[i];
        const struct ce_digest key = result_key(build);
        enum ce_result_scope scope = bindings[i] ? CE_RESULT_LOCAL : CE_RESULT_ANYWHERE;
        if (ce_compile_result_load(build->job, &key, scope, &answer->result)) {
            answer->messages = answer->result.messages;
            return !answer->result.messages_have_positions;
        }
    }
    return false;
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
    bool keeps_id = ce_module_id_is_random(replay->module_id) && !build->id_binding;
    manifest->random_id = keeps_id ? replay->module_id : "";
    manifest->random_id_owner = keeps_id ? build->job->output : "";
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
    build->id_binding =
        ce_module_id_binding(job->arena, &replay->plan, replay->module_id, answer->result.output);
    note_for_next_time(build);
    if (!ce_toolchain_is_unchanged(job, &replay->toolchain)) {
        build->has_entry = false;
        return true;
    }
    const struct ce_digest key = result_key(build);
    struct ce_buf record = {0};
    ce_compile_result_encode(&record, &answer->result);
    ce_result_put(job->results, &key, CE_RESULT_ANYWHERE, &record);
    return true;
}

static bool answer_call(struct build *build, const char *scratch, struct ce_answer *answer,
                        enum ce_counter *outcome, struct ce_error *err)
{
    const struct ce_job *job = build->job;
    struct ce_replay *replay = &build->replay;
    int64_t called = ce_os_ticks();
    if (!ce_replay_begin(job, scratch, NULL, replay, err) ||
        !preprocess_and_collect(build, called, answer, err))
        return false;
    build->tokens_key = ce_replay_key(replay);
    *outcome = CE_COUNT_TOKEN_HITS;
    if (!find_by_tokens(build, answer) && !run_steps(build, answer, outcome, err))
        return false;
    answer->messages.errors =
        ce_format(job->arena, "%s%s", replay->plan.warnings, answer->messages.errors);
    struct ce_direct_entry entry = {.binding = build->collection.binding |
                                               ce_replay_binding(replay) | build->id_binding,
                                    .result_key = result_key(build),
                                    .messages = answer->messages,
                                    .dependencies = answer->dependencies,
                                    .inputs = build->collection.inputs};
    if (!answer->status)
        ce_direct_record(job, build->lookup, build->has_entry ? &entry : NULL,
                         &build->collection.fingerprint.digest);
    return true;
}

bool ce_build(const struct ce_job *job, struct ce_direct_lookup *lookup, struct ce_answer *answer,
              enum ce_counter *outcome, struct ce_error *err)
{
    struct build build = {.job = job, .lookup = lookup};
    struct ce_scratch scratch;
    bool ok = ce_scratch_make(job->arena, &scratch, err) &&
              answer_call(&build, scratch.path, answer, outcome, err);
    ce_scratch_remove(&scratch);
    return ok;
}

bool ce_build_again(const struct ce_job *job, const struct ce_compile_result *result,
                    struct ce_answer *answer, struct ce_error *err)
{
    struct ce_job uncached = *job;
    uncached.results = NULL;
    struct ce_scratch scratch;
    struct ce_replay replay;
    bool ok = ce_scratch_make(job->arena, &scratch, err) &&
              ce_replay_begin(&uncached, scratch.path, result->source, &replay, err) &&
              ce_replay_preprocess(&replay, answer, err) &&
              ce_replay_finish(&replay, result->module_id, answer, err);
    ce_scratch_remove(&scratch);
    return ok;
}
