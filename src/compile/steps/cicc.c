#include "cicc.h"

#include "compile/source/lines.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

/* The IR holds the module id even where the PTX does not, so it is made with this one. */
#define FIXED_MODULE_ID "_00000000_4_a_cu_fixed"
/* Every name that holds the module id has its beginning: a checksum between underscores. */
#define MODULE_ID_START 10

/* The options that stop cicc after its front end are not documented. A release belongs here once
 * tests/compile/test_device_ir.py has passed with it. */
static bool can_stop_after_front_end(const struct ce_replay *replay, const struct ce_step *step)
{
    static const char *const proved[] = {"12.2", "12.9", "13.0", "13.2"};
    if (replay->job->ir_use == CE_IR_NEVER || ce_step_value(step, "-olto") ||
        ce_strings_has(&step->words, "-lto"))
        return false;
    for (size_t i = 0; i < CE_COUNT(proved); i++)
        if (ce_equal(replay->plan.release, proved[i]))
            return true;
    return false;
}

/* cudafe++ is the same front end on nearly the same code, so it gives that part's time. Without
 * it, the front end is taken to last four times as long as the preprocessor. */
bool ce_cicc_ir_pays(const struct ce_replay *replay, const struct ce_step_run *run)
{
    const struct ce_step *cudafe = ce_plan_find(&replay->plan, CE_TOOL_CUDAFE);
    int64_t front_end = cudafe ? replay->runs[cudafe - replay->plan.steps.items].duration
                               : 4 * replay->runs[run->input - replay->passes].duration;
    return run->duration >= CE_SECOND && 2 * run->duration >= 5 * front_end;
}

/* Runs the front end alone. The IR goes to `ir`, and the PTX stays as it is. */
static bool run_front_end(const struct ce_replay *replay, struct ce_step_run *run,
                          const struct ce_strings *words, const char *ir, struct ce_error *err)
{
    struct ce_arena *arena = replay->job->arena;
    struct ce_strings changed = ce_words_with(arena, words, ce_step_value(run->step, "-o"), ir);
    CE_PUSH(arena, &changed, "-lto");
    CE_PUSH(arena, &changed, "-O0");
    return ce_step_execute(replay, run, &changed, err);
}

static size_t count_lines(struct ce_messages messages)
{
    size_t count = 0;
    for (const char *at = messages.output; (at = strchr(at, '\n')); at++)
        count++;
    for (const char *at = messages.errors; (at = strchr(at, '\n')); at++)
        count++;
    return count;
}

/* When the front end prints fewer lines than the whole of cicc did, the others came from the
 * optimiser, and only a whole run gives them back. */
bool ce_cicc_refresh(const struct ce_replay *replay, struct ce_step_run *run, struct ce_error *err)
{
    const struct ce_step *step = run->step;
    struct ce_step_run front_end = *run;
    run->has_stale_stub = false;
    if (can_stop_after_front_end(replay, step) &&
        run_front_end(replay, &front_end, &step->words,
                      ce_format(replay->job->arena, "%s.ir", step->input), err) &&
        count_lines(front_end.messages) == count_lines(run->messages)) {
        run->messages = front_end.messages;
        return true;
    }
    return ce_os_check_interrupt(err) && ce_step_execute(replay, run, &step->words, err);
}

/* The stub names its temporaries __T0, __T1 and so on, by a counter that host code moves too. This
 * digest numbers them by their first appearance, so that only their identities count. */
static struct ce_digest digest_stub(struct ce_arena *arena, const char *stub)
{
    struct ce_strings names = {0};
    struct ce_buf text = {0};
    for (const char *at = stub, *end; *at; at = end) {
        for (end = at + 1; ce_is_identifier_char(*at) && ce_is_identifier_char(*end);)
            end++;
        const char *digits = ce_after(at, "__T");
        if (!digits || digits == end || digits + strspn(digits, "0123456789") != end) {
            ce_buf_add_bytes(&text, at, (size_t)(end - at));
            continue;
        }
        const char *name = ce_copy_bytes(arena, at, (size_t)(end - at));
        size_t index = 0;
        ce_strings_add_once(arena, &names, name);
        while (!ce_equal(names.items[index], name))
            index++;
        ce_buf_format(&text, "__T%zu", index);
    }
    return ce_key_finish(&text);
}

struct ir_key {
    bool is_known;
    struct ce_digest digest;
    bool has_messages;
};

/* The input is renumbered first, since the IR holds line numbers too. A failure only leaves the key
 * unknown: a whole run of cicc reports any error with the right lines. */
static struct ir_key compute_ir_key(const struct ce_replay *replay, const struct ce_step_run *run)
{
    struct ce_arena *arena = replay->job->arena;
    const struct ce_step *step = run->step;
    const char *flat = ce_format(arena, "%s.flat.ii", step->input);
    const char *id = ce_format(arena, "%s.module_id", step->input);
    const char *ir = ce_format(arena, "%s.ir", step->input);
    const char *stub = ce_step_value(step, "--stub_file_name");
    struct ce_step variant = *step;
    variant.outputs = (struct ce_strings){0};
    CE_PUSH(arena, &variant.outputs, ir);
    variant.words = ce_words_with(arena, &step->words, step->input, flat);
    variant.words = ce_words_with(arena, &variant.words, replay->plan.module_id_file, id);
    if (stub) {
        CE_PUSH(arena, &variant.outputs, ce_format(arena, "%s.stub.c", flat));
        variant.words = ce_words_with(arena, &variant.words, stub, variant.outputs.items[1]);
    }
    struct ce_step_run front_end = {.step = &variant};
    struct ce_step_result made;
    struct ce_error err;
    if (!ce_preprocessed_flatten(arena, step->input, flat, &err) ||
        !ce_os_output(id, false, FIXED_MODULE_ID, strlen(FIXED_MODULE_ID), &err) ||
        !run_front_end(replay, &front_end, &variant.words, ir, &err) ||
        !ce_step_gather(replay, &front_end, &made, &err) || !made.outputs[0].size)
        return (struct ir_key){0};
    struct ce_buf fields = ce_step_key_start(replay, step, "cicc by IR");
    struct ce_digest digest = ce_sha256_of(made.outputs[0].data, made.outputs[0].size);
    ce_put_digest(&fields, &digest);
    if (stub) {
        digest = digest_stub(arena, made.outputs[1].data);
        ce_put_digest(&fields, &digest);
    }
    return (struct ir_key){true, ce_key_finish(&fields), ce_has_messages(front_end.messages)};
}

static bool positions_matter(const struct ce_step_run *run)
{
    return run->step->records_positions || run->input->uses_positions;
}

static struct ce_digest input_key(const struct ce_replay *replay, const struct ce_step_run *run)
{
    struct ce_buf fields = ce_step_key_start(replay, run->step, "cicc");
    ce_put_number(&fields, positions_matter(run));
    ce_put_digest(&fields, positions_matter(run) ? &run->input->text : &run->input->tokens);
    if (positions_matter(run))
        ce_put_text(&fields, replay->job->folder);
    return ce_key_finish(&fields);
}

/* Reads the outputs, and notes whether they hold the module id. Only text can be searched. */
static bool gather(const struct ce_replay *replay, const struct ce_step_run *run,
                   struct ce_step_result *result, struct ce_error *err)
{
    if (!ce_step_gather(replay, run, result, err))
        return false;
    const char *start = ce_format(replay->job->arena, "%.*s", MODULE_ID_START, replay->module_id);
    for (size_t i = 0; i < run->step->outputs.count; i++) {
        struct ce_bytes output = result->outputs[i];
        if (strlen(output.data) != output.size || strstr(output.data, start) ||
            ce_strings_has(&run->step->words, "--device-c"))
            result->module_id = replay->module_id;
    }
    return true;
}

static bool reuse(const struct ce_replay *replay, struct ce_step_run *run,
                  struct ce_step_result *result, const struct ir_key *ir, struct ce_error *err)
{
    if (!ce_step_restore(replay, run, result, err))
        return false;
    run->source = ir->is_known ? CE_STEP_FROM_IR : CE_STEP_FROM_STORE;
    run->has_stale_stub = !ce_digest_equal(&result->text, &run->input->text);
    if (!run->has_stale_stub || (!ce_has_messages(result->messages) && !ir->has_messages))
        return true;
    return ce_cicc_refresh(replay, run, err) && gather(replay, run, result, err);
}

bool ce_cicc_make(const struct ce_replay *replay, struct ce_step_run *run, struct ce_error *err)
{
    const struct ce_digest key = input_key(replay, run);
    bool ir_allowed =
        replay->job->store && !positions_matter(run) && can_stop_after_front_end(replay, run->step);
    struct ce_step_result result;
    struct ir_key ir = {0};
    if (ce_step_load(replay, &key, replay->lookup_scope, &result))
        return reuse(replay, run, &result, &ir, err);
    if (ir_allowed && replay->tries_ir)
        ir = compute_ir_key(replay, run);
    bool found = ir.is_known && ce_step_load(replay, &ir.digest, replay->lookup_scope, &result);
    if (found ? !reuse(replay, run, &result, &ir, err)
              : !ce_step_execute(replay, run, &run->step->words, err) ||
                    !gather(replay, run, &result, err))
        return false;
    ce_step_save(replay, &key, CE_RESULT_ANYWHERE, &result);
    if (ir_allowed && !replay->tries_ir && ce_cicc_ir_pays(replay, run))
        ir = compute_ir_key(replay, run);
    if (ir.is_known && !found)
        ce_step_save(replay, &ir.digest, CE_RESULT_ANYWHERE, &result);
    return true;
}
