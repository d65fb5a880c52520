#include "tokens.h"

#include "compile/graph/scratch.h"
#include "compile/inputs/collect.h"
#include "compile/nvcc/device_ir.h"
#include "compile/nvcc/module_id.h"
#include "compile/nvcc/paths.h"
#include "compile/nvcc/rules.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct build {
    const struct ce_job *job;
    struct ce_direct_lookup *lookup;
    struct ce_replay replay;
    struct ce_collection collection;
    bool has_candidate; /* The collection decides the result, so it can be a candidate. */
    struct ce_digest tokens_key;
    ce_binding found_binding; /* Only the result has shown that it depends on these paths. */
};

/* Learns the toolchain, runs the passes, and lists the inputs of both. */
static bool observe(struct build *build, struct ce_answer *answer, struct ce_error *err)
{
    const struct ce_job *job = build->job;
    struct ce_replay *replay = &build->replay;
    int64_t started = ce_os_now();
    if (!ce_toolchain_inspect(&replay->graph, &replay->toolchain, err) ||
        !ce_replay_preprocess(replay, answer, err))
        return false;
    build->has_candidate = ce_inputs_collect(&replay->graph, &replay->toolchain, replay->passes,
                                             started, &build->collection, err);
    build->lookup->inputs = build->collection.inputs;
    build->lookup->obstacle = build->has_candidate ? "" : ce_copy(job->arena, err->message);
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
    if (!build->has_candidate || !before.may_have_moved)
        return true;
    ce_log(build->job->context, CE_DETAIL, "Preprocessing again, since a folder has changed");
    if (!observe(build, answer, err))
        return false;
    build->has_candidate &= ce_digest_equal(&before.digest, &build->collection.fingerprint.digest);
    return true;
}

/* A pass is known by what it gave, and not by its options: an unused macro changes nothing. */
static const char *describe_action(const struct ce_replay *replay, size_t index, bool by_lines)
{
    const struct ce_job *job = replay->graph.job;
    const struct ce_action *action = &replay->graph.actions.items[index];
    const struct ce_preprocessed *pass = &replay->passes[index];
    struct ce_key_fields key = ce_key_start("action");
    ce_key_add_number(&key, "tool", action->tool);
    if (action->tool == CE_TOOL_PREPROCESSOR) {
        ce_key_add_text(&key, "output", ce_path_name(action->outputs.items[0]));
        ce_key_add_digest(&key, "tokens", &pass->tokens);
        const struct ce_action *ptxas = ce_graph_find(&replay->graph, CE_TOOL_PTXAS);
        CE_EACH (file, &pass->files)
            if (ptxas && ptxas->records_positions)
                ce_key_add_source_size(&key, *file);
        if (by_lines)
            ce_key_add_digest(&key, "lines", &pass->lines);
    }
    for (size_t i = 1; action->tool != CE_TOOL_PREPROCESSOR && i < action->words.count; i++) {
        const char *word =
            ce_replace(job->arena, action->words.items[i], replay->graph.scratch, "");
        if (ce_equal(action->words.items[i - 1], CE_SOURCE_PATH_OPTION))
            word = ce_path_name(word);
        else
            word = ce_roots_abstract_text(job->arena, &job->roots, word);
        ce_key_add_text(&key, "word", word);
    }
    const struct ce_digest digest = ce_key_finish(&key);
    return ce_copy(job->arena, ce_digest_hex(&digest).text);
}

static struct ce_digest tokens_key(const struct ce_replay *replay)
{
    const struct ce_job *job = replay->graph.job;
    bool by_lines = ce_paths_lines_matter(replay);
    /* -MD and --threads change the order of the actions, and not what they make. */
    struct ce_strings actions = {0};
    for (size_t i = 0; i < replay->graph.actions.count; i++)
        CE_PUSH(job->arena, &actions, describe_action(replay, i, by_lines));
    ce_strings_sort(&actions);
    struct ce_key_fields key = ce_key_start("graph");
    ce_key_add_digest(&key, "NVIDIA's tools", &replay->toolchain.nvidia);
    ce_key_add_digest(&key, "host compiler", &replay->toolchain.host);
    ce_key_add_paths(&key, job, ce_paths_expected(replay));
    CE_EACH (action, &actions)
        ce_key_add_text(&key, "action", *action);
    return ce_key_finish(&key);
}

static struct ce_digest result_key(const struct build *build)
{
    struct ce_key_fields key = ce_key_start("result");
    ce_key_add_digest(&key, "graph", &build->tokens_key);
    ce_key_add_paths(&key, build->job, build->found_binding);
    return ce_key_finish(&key);
}

/* Only the result shows all that it is tied to, as by its module id, so each possible key is tried.
 */
static bool find_by_tokens(struct build *build, struct ce_answer *answer)
{
    static const ce_binding bindings[] = {
        0, CE_BOUND_TO_SOURCE, CE_BOUND_TO_SOURCE | CE_BOUND_TO_OUTPUT, CE_BOUND_TO_PLACE,
        CE_BOUND_TO_PLACE | CE_BOUND_TO_OUTPUT};
    if (ce_has_messages(ce_graph_messages(&build->replay.graph)))
        return false;
    for (size_t i = 0; i < CE_COUNT(bindings); i++) {
        build->found_binding = bindings[i];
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
    CE_EACH (action, &replay->graph.actions) {
        if (action->state == CE_ACTION_REUSED_BY_IR)
            return CE_COUNT_IR_HITS;
        if (action->state == CE_ACTION_REUSED)
            outcome = CE_COUNT_STEP_HITS;
    }
    return outcome;
}

static void note_for_next_time(const struct build *build)
{
    const struct ce_replay *replay = &build->replay;
    struct ce_history *history = &build->lookup->history;
    history->ir_pays = false;
    CE_EACH (action, &replay->graph.actions)
        history->ir_pays |= action->tool == CE_TOOL_CICC && ce_device_ir_pays(replay, action);
}

static bool make_actions(struct build *build, struct ce_answer *answer, enum ce_counter *outcome,
                         struct ce_error *err)
{
    const struct ce_job *job = build->job;
    const struct ce_history *history = &build->lookup->history;
    struct ce_replay *replay = &build->replay;
    /* A remote that has never seen the command is unlikely to have its actions. */
    replay->graph.asks_remote = build->lookup->known_to_remote;
    replay->tries_ir = history->ir_pays || job->ir_use == CE_IR_ALWAYS;
    if (!ce_replay_finish(replay, answer, err))
        return false;
    *outcome = answer->status ? CE_COUNT_ERRORS : outcome_of(replay);
    if (answer->status)
        return true;
    build->found_binding =
        ce_module_id_binding(&replay->graph, replay->module_id, answer->result.output) |
        (ce_paths_have_leaked(replay) ? CE_BOUND_TO_PLACE : 0);
    note_for_next_time(build);
    if (!ce_toolchain_is_unchanged(job, &replay->toolchain)) {
        build->has_candidate = false;
        return true;
    }
    const struct ce_digest key = result_key(build);
    struct ce_buf record = {0};
    ce_compile_result_encode(&record, &answer->result);
    ce_result_put_whole(job->results, &key, &record);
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
    build->tokens_key = tokens_key(replay);
    *outcome = CE_COUNT_TOKEN_HITS;
    if (!find_by_tokens(build, answer) && !make_actions(build, answer, outcome, err))
        return false;
    answer->messages.errors =
        ce_format(job->arena, "%s%s", replay->dry_run.warnings, answer->messages.errors);
    struct ce_candidate candidate = {.binding = build->collection.binding |
                                                ce_paths_expected(replay) | build->found_binding,
                                     .result_key = result_key(build),
                                     .messages = answer->messages,
                                     .dependencies = answer->dependencies,
                                     .inputs = build->collection.inputs};
    if (!answer->status)
        ce_direct_record(job, build->lookup, build->has_candidate ? &candidate : NULL,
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
              ce_replay_preprocess(&replay, answer, err);
    replay.known_id = result->module_id;
    ok = ok && ce_replay_finish(&replay, answer, err);
    ce_scratch_remove(&scratch);
    return ok;
}
