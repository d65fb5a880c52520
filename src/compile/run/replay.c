#include "replay.h"

#include "compile/source/dependency_file.h"
#include "compile/steps/translate.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

/* With less room than this in the scratch folder, a step's failure may not be the code's fault. */
#define SCRATCH_MARGIN (64 * CE_MIB)

static bool records_positions(const struct ce_plan *plan)
{
    CE_EACH (step, &plan->steps)
        if (step->records_positions)
            return true;
    return false;
}

static bool prepare_runs(struct ce_replay *replay, struct ce_error *err)
{
    const struct ce_plan *plan = &replay->plan;
    replay->runs = CE_NEW(replay->job->arena, struct ce_step_run, plan->steps.count);
    replay->passes = CE_NEW(replay->job->arena, struct ce_preprocessed, plan->steps.count);
    for (size_t i = 0; i < plan->steps.count; i++) {
        const struct ce_step *step = &plan->steps.items[i];
        struct ce_step_run *run = &replay->runs[i];
        *run = (struct ce_step_run){.step = step, .messages = {"", ""}};
        if (step->tool != CE_TOOL_CUDAFE && step->tool != CE_TOOL_CICC)
            continue;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (plan->steps.items[earlier].tool == CE_TOOL_PREPROCESSOR &&
                ce_strings_has(&plan->steps.items[earlier].outputs, step->input))
                run->input = &replay->passes[earlier];
        if (!replay->source)
            replay->source = ce_step_value(step, "--orig_src_path_name");
        if (!run->input || !replay->source)
            return ce_fail(err, CE_UNSUPPORTED, "a step of nvcc that is not recognised");
    }
    return true;
}

bool ce_replay_begin(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay, struct ce_error *err)
{
    *replay = (struct ce_replay){.job = job, .source = source, .module_id = ""};
    if (!ce_plan_ask(job->arena, &job->call, &job->environment, scratch, &replay->plan, err) ||
        !prepare_runs(replay, err))
        return false;
    /* The host compiler's own temporary files then go with the folder, also after a kill. */
    ce_variables_set(job->arena, &replay->plan.environment, "TMPDIR", scratch);
    CE_EACH (step, &replay->plan.steps)
        for (size_t i = 1; i < step->words.count; i++)
            if (source && ce_equal(step->words.items[i - 1], "--orig_src_path_name"))
                step->words.items[i] = source;
    return true;
}

static bool preprocess(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct ce_replay *replay = user;
    const struct ce_job *job = replay->job;
    struct ce_step_run *run = &replay->runs[index];
    if (run->step->tool != CE_TOOL_PREPROCESSOR)
        return true;
    struct ce_strings words = ce_variables_copy(job->arena, &run->step->words);
    CE_PUSH(job->arena, &words, "-dI");
    if (!ce_step_execute(replay, run, &words, err))
        return run->status ? ce_fail(err, CE_UNSUPPORTED, "an error in the preprocessor") : false;
    return ce_preprocessed_read(job->arena, run->step->outputs.items[0], &job->roots,
                                !records_positions(&replay->plan), &replay->passes[index], err);
}

static bool has_macro_prefix_map(const struct ce_plan *plan)
{
    static const char option[] = "--gnu_version=";
    CE_EACH (step, &plan->steps)
        CE_EACH (word, &step->words)
            if (ce_after(*word, option))
                return strtoul(ce_after(*word, option), NULL, 10) >= 80000;
    return false;
}

/* The passes are short and take little memory, so they run side by side even without --threads. */
bool ce_replay_preprocess(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err)
{
    const struct ce_job *job = replay->job;
    size_t count = replay->plan.steps.count;
    if (!ce_parallel(job->context->jobs, count, preprocess, replay, err))
        return false;
    for (size_t i = 0; i < count; i++)
        replay->maps_toolkit |= replay->passes[i].toolkit_uses_positions;
    replay->maps_toolkit &=
        has_macro_prefix_map(&replay->plan) && !records_positions(&replay->plan);
    *answer = (struct ce_answer){0};
    for (size_t i = 0; job->call.dependencies.file && i < count; i++)
        ce_dependencies_add(job->arena, &job->call, &replay->passes[i], &answer->dependencies);
    return true;
}

/* Clang writes the position of a lambda into __PRETTY_FUNCTION__, so with it any code can ask. */
static bool positions_matter(const struct ce_replay *replay)
{
    bool matter = records_positions(&replay->plan) || replay->toolchain.is_clang;
    for (size_t i = 0; i < replay->plan.steps.count; i++)
        matter |= replay->passes[i].uses_positions ||
                  (replay->passes[i].toolkit_uses_positions && !replay->maps_toolkit);
    return matter;
}

ce_binding ce_replay_binding(const struct ce_replay *replay)
{
    ce_binding binding =
        positions_matter(replay) ? CE_BOUND_TO_ALL_FOLDERS | CE_BOUND_TO_SOURCE : 0;
    for (size_t i = 0; i < replay->plan.steps.count; i++)
        binding |= replay->passes[i].shown_roots;
    return binding;
}

/* A pass is known by what it gave, and not by its options: an unused macro changes nothing. */
static const char *describe_step(const struct ce_replay *replay, size_t index, bool exact)
{
    const struct ce_job *job = replay->job;
    const struct ce_step *step = &replay->plan.steps.items[index];
    const struct ce_preprocessed *pass = &replay->passes[index];
    struct ce_buf fields = ce_key_start("step");
    ce_put_number(&fields, step->tool);
    if (step->tool == CE_TOOL_PREPROCESSOR) {
        ce_put_text(&fields, ce_path_name(step->outputs.items[0]));
        ce_put_digest(&fields, exact ? &pass->text : &pass->tokens);
    }
    for (size_t i = 1; step->tool != CE_TOOL_PREPROCESSOR && i < step->words.count; i++) {
        const char *word = ce_replace(job->arena, step->words.items[i], replay->plan.scratch, "");
        if (!exact && ce_equal(step->words.items[i - 1], "--orig_src_path_name"))
            word = ce_path_name(word);
        else if (!exact)
            word = ce_roots_abstract_text(job->arena, &job->roots, word);
        ce_put_text(&fields, word);
    }
    const struct ce_digest digest = ce_key_finish(&fields);
    return ce_copy(job->arena, ce_digest_hex(&digest).text);
}

struct ce_digest ce_replay_key(const struct ce_replay *replay)
{
    bool exact = positions_matter(replay);
    /* -MD and --threads change the order of the steps, and not what they make. */
    struct ce_strings steps = {0};
    for (size_t i = 0; i < replay->plan.steps.count; i++)
        CE_PUSH(replay->job->arena, &steps, describe_step(replay, i, exact));
    ce_strings_sort(&steps);
    struct ce_buf fields = ce_key_start("result");
    ce_put_digest(&fields, &replay->toolchain.nvidia);
    ce_put_digest(&fields, &replay->toolchain.host);
    ce_put_bound_paths(replay->job, exact ? CE_BOUND_TO_FOLDER : 0, &fields);
    CE_EACH (step, &steps)
        ce_put_text(&fields, *step);
    return ce_key_finish(&fields);
}

static const struct ce_step_run *first_failure(const struct ce_replay *replay)
{
    for (size_t i = 0; i < replay->plan.steps.count; i++)
        if (replay->runs[i].status)
            return &replay->runs[i];
    return NULL;
}

struct ce_messages ce_replay_messages(const struct ce_replay *replay)
{
    const struct ce_step_run *last = first_failure(replay);
    struct ce_buf output = {0}, errors = {0};
    if (!last)
        last = &replay->runs[replay->plan.steps.count - 1];
    for (const struct ce_step_run *run = replay->runs; run <= last; run++) {
        ce_buf_add(&output, run->messages.output);
        ce_buf_add(&errors, run->messages.errors);
    }
    return (struct ce_messages){ce_buf_finish(&output, replay->job->arena),
                                ce_buf_finish(&errors, replay->job->arena)};
}

static bool answer_with_error(const struct ce_replay *replay, struct ce_answer *answer,
                              struct ce_error *err)
{
    const struct ce_step_run *failure = first_failure(replay);
    uint64_t room = 0;
    if (!failure || err->kind != CE_FAILED || !ce_os_free_space(replay->plan.scratch, &room, err))
        return false;
    if (room < SCRATCH_MARGIN || !strstr(failure->messages.errors, "error"))
        return ce_fail(err, CE_UNSUPPORTED, "a step that failed for no clear reason");
    answer->messages = ce_replay_messages(replay);
    answer->status = failure->status;
    return true;
}

bool ce_replay_finish(struct ce_replay *replay, const char *known_id, struct ce_answer *answer,
                      struct ce_error *err)
{
    if (!ce_translate(replay, known_id, err))
        return answer_with_error(replay, answer, err);
    struct ce_compile_result *result = &answer->result;
    struct ce_buf output = {0};
    bool ok = ce_read_file(replay->plan.output, CE_PREPROCESSED_LIMIT, &output, err);
    answer->messages = ce_replay_messages(replay);
    *result = (struct ce_compile_result){.output.size = output.size,
                                         .messages = answer->messages,
                                         .source = replay->source,
                                         .module_id = replay->module_id};
    result->output.data = ce_buf_finish(&output, replay->job->arena);
    for (size_t i = 0; i < replay->plan.steps.count; i++) {
        const struct ce_step_run *run = &replay->runs[i];
        result->duration += run->duration;
        result->messages_have_positions |=
            run->step->tool != CE_TOOL_PTXAS && ce_has_messages(run->messages);
    }
    return ok;
}
