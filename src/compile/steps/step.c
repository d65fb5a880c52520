#include "step.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <assert.h>

#define OUTPUT_LIMIT CE_GIB
/* A stub names its own path in its line markers. In the store, this stands for that path. */
#define OWN_PATH "\"<this stub>\""

bool ce_has_messages(struct ce_messages messages)
{
    return *messages.output || *messages.errors;
}

bool ce_step_execute(const struct ce_replay *replay, struct ce_step_run *run,
                     const struct ce_strings *words, struct ce_error *err)
{
    struct ce_arena *arena = replay->job->arena;
    const char *name = ce_path_name(words->items[0]);
    struct ce_strings command = ce_variables_copy(arena, words);
    command.items[0] = ce_find_program(arena, &replay->plan.environment, words->items[0]);
    if (!command.items[0])
        return ce_fail(err, CE_UNSUPPORTED, "a tool that cannot be found");
    struct ce_buf output = {0}, errors = {0};
    int status = 0, signal = 0;
    const struct ce_process process = {.arguments = &command,
                                       .environment = &replay->plan.environment,
                                       .output = &output,
                                       .errors = &errors,
                                       .ended_by = &signal};
    int64_t start = ce_os_ticks();
    bool ok = ce_os_run(&process, &status, err);
    run->duration = ce_os_ticks() - start;
    run->source = CE_STEP_RAN;
    ce_compile_store_note_work(replay->job->store, run->duration);
    /* ptxas names its input, in a folder that is gone by the time that anyone reads the message. */
    const char *scratch = ce_format(arena, "%s/", replay->plan.scratch);
    run->messages.output = ce_replace(arena, ce_buf_finish(&output, arena), scratch, "");
    run->messages.errors = ce_replace(arena, ce_buf_finish(&errors, arena), scratch, "");
    run->status = ok && !signal ? status : 0;
    ce_log(replay->job->context, CE_DETAIL, "Ran %s in %.2f s", name,
           (double)run->duration / CE_SECOND);
    if (ok && signal)
        return ce_fail(err, CE_UNSUPPORTED, "a step that a signal ended");
    return ok && (!status || ce_fail(err, CE_FAILED, "%s failed", name));
}

struct ce_buf ce_step_key_start(const struct ce_replay *replay, const struct ce_step *step,
                                const char *kind)
{
    struct ce_buf fields = ce_key_start(kind);
    ce_put_digest(&fields, &replay->toolchain.nvidia);
    ce_put_number(&fields, step->tool);
    ce_put_number(&fields, step->words.count);
    for (size_t i = 1; i < step->words.count; i++) {
        const char *word = step->words.items[i];
        if (ce_path_inside(word, replay->plan.scratch) ||
            ce_equal(step->words.items[i - 1], "--orig_src_path_name"))
            word = "";
        else if (ce_equal(step->words.items[i - 1], "--orig_src_file_name"))
            word = ce_path_name(word);
        ce_put_text(&fields, word);
    }
    return fields;
}

/* The stub is the only C among the outputs. */
static bool is_stub(const char *path)
{
    return ce_ends_with(path, ".c");
}

static struct ce_bytes with_replaced(struct ce_arena *arena, struct ce_bytes bytes,
                                     const char *from, const char *to)
{
    const char *text = ce_replace(arena, ce_copy_bytes(arena, bytes.data, bytes.size), from, to);
    return (struct ce_bytes){text, strlen(text)};
}

bool ce_step_gather(const struct ce_replay *replay, const struct ce_step_run *run,
                    struct ce_step_result *result, struct ce_error *err)
{
    struct ce_arena *arena = replay->job->arena;
    const struct ce_strings *outputs = &run->step->outputs;
    if (outputs->count > CE_STEP_OUTPUT_LIMIT)
        return ce_fail(err, CE_UNSUPPORTED, "a step with too many outputs");
    *result = (struct ce_step_result){
        .messages = run->messages, .module_id = "", .duration = run->duration};
    if (run->input)
        result->text = run->input->text;
    for (size_t i = 0; i < outputs->count; i++) {
        const char *path = outputs->items[i];
        struct ce_buf bytes = {0};
        bool ok = ce_read_file(path, OUTPUT_LIMIT, &bytes, err);
        result->outputs[i].size = bytes.size;
        result->outputs[i].data = ce_buf_finish(&bytes, arena);
        if (!ok)
            return false;
        if (is_stub(path))
            result->outputs[i] = with_replaced(arena, result->outputs[i],
                                               ce_format(arena, "\"%s\"", path), OWN_PATH);
    }
    return true;
}

bool ce_step_restore(const struct ce_replay *replay, struct ce_step_run *run,
                     const struct ce_step_result *result, struct ce_error *err)
{
    struct ce_arena *arena = replay->job->arena;
    const struct ce_strings *outputs = &run->step->outputs;
    assert(outputs->count <= CE_STEP_OUTPUT_LIMIT);
    for (size_t i = 0; i < outputs->count; i++) {
        const char *path = outputs->items[i];
        struct ce_bytes bytes = result->outputs[i];
        if (is_stub(path))
            bytes = with_replaced(arena, bytes, OWN_PATH, ce_format(arena, "\"%s\"", path));
        if (!ce_os_output(path, false, bytes.data, bytes.size, err))
            return false;
    }
    run->source = CE_STEP_FROM_STORE;
    run->messages = result->messages;
    run->duration = result->duration;
    ce_log(replay->job->context, CE_DETAIL, "Reused the output of %s",
           ce_path_name(run->step->words.items[0]));
    return true;
}

bool ce_step_load(const struct ce_replay *replay, const struct ce_digest *key,
                  enum ce_result_scope scope, struct ce_step_result *result)
{
    struct ce_cursor record;
    return ce_compile_store_get(replay->job->store, key, scope, &record) &&
           ce_step_result_decode(&record, result);
}

void ce_step_save(const struct ce_replay *replay, const struct ce_digest *key,
                  enum ce_result_scope scope, const struct ce_step_result *result)
{
    if (!replay->job->store || !ce_toolchain_is_unchanged(replay->job, &replay->toolchain))
        return;
    struct ce_buf record = {0};
    ce_step_result_encode(&record, result);
    ce_compile_store_put(replay->job->store, key, scope, &record);
}
