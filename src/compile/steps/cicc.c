#include "cicc.h"

#include "compile/source/lines.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "module_id.h"

/* The IR holds the module id even where the PTX does not, so it is made with this one. */
#define FIXED_MODULE_ID "_00000000_4_a_cu_fixed"

/* The options that stop cicc after its front end are not documented. A release belongs here once
 * tests/compile/test_device_programs.py has passed with it for 2,000 pairs. */
static bool can_stop_after_front_end(const struct ce_replay *replay, const struct ce_step *step)
{
    static const char *const proved[] = {"12.2", "12.9", "13.0", "13.2", "13.5"};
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

/* The run's messages came from the same tokens. When the front end prints fewer lines than those,
 * the others came from the optimiser, and only a whole run gives them back. */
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

/* Adds the digest of C that the front end wrote, less two traces of the host code. Temporaries are
 * named __T0, __T1 and so on by a counter that host code moves too, so they are numbered here by
 * their first appearance. And each host type leaves an empty conditional in the listing. */
static void put_generated_code(struct ce_arena *arena, struct ce_buf *fields, const char *code)
{
    struct ce_map numbers = {0};
    struct ce_buf text = {0};
    for (const char *at = code, *end; *at; at = end) {
        if (*at == '\n' && (end = ce_after(at, "\n#if !defined(__CUDABE__)\n#endif")))
            continue;
        for (end = at + 1; ce_is_identifier_char(*at) && ce_is_identifier_char(*end);)
            end++;
        const char *digits = *at == '_' ? ce_after(at, "__T") : NULL;
        size_t size = (size_t)(end - at);
        if (!digits || digits == end || digits + strspn(digits, "0123456789") != end) {
            ce_buf_add_bytes(&text, at, size);
            continue;
        }
        if (!ce_map_find(&numbers, at, size))
            ce_map_insert(&numbers, at, size, ce_format(arena, "__T%zu", numbers.count));
        ce_buf_add(&text, ce_map_find(&numbers, at, size));
    }
    ce_map_free(&numbers);
    const struct ce_digest digest = ce_key_finish(&text);
    ce_put_digest(fields, &digest);
}

struct ir_key {
    bool is_known;
    struct ce_digest digest;
    struct ce_messages messages; /* They are the front end's, with the wrong lines. */
};

/* Makes the variant write another file in place of the one that `option` names. */
static bool divert_output(struct ce_arena *arena, struct ce_step *variant, const char *option)
{
    const char *usual = ce_step_value(variant, option);
    if (!usual)
        return false;
    const char *diverted = ce_format(arena, "%s%s", variant->input, strrchr(usual, '.'));
    variant->words = ce_words_with(arena, &variant->words, usual, diverted);
    CE_PUSH(arena, &variant->outputs, diverted);
    return true;
}

/* Assuming what is false is another way to say that code is unreachable. */
static bool assumes_falsehood(const char *listing)
{
    for (const char *at = listing; (at = strstr(at, "assume("));)
        for (; *at && *at != ';'; at++)
            if ((*at == ')' || *at == '(') && ce_after(at + 1, "0)"))
                return true;
    return false;
}

/* The key joins three things that the front end writes, since none is faithful alone. The IR drops
 * the conditions that lead to undefined behaviour, which the optimiser uses. The listing has every
 * statement, but lacks some attributes and the sign of a NaN. The stub is the host's side of the
 * kernels. So that nothing can be missing from both, the input has no unreachable code.
 *
 * The input is renumbered first, since they hold line numbers too. A failure only leaves the key
 * unknown: a whole run of cicc reports any error with the right lines. */
static struct ir_key compute_ir_key(const struct ce_replay *replay, const struct ce_step_run *run)
{
    struct ce_arena *arena = replay->job->arena;
    const struct ce_step *step = run->step;
    const char *id = ce_format(arena, "%s.module_id", step->input);
    const char *ir = ce_format(arena, "%s.ir", step->input);
    struct ce_step variant = {.tool = step->tool,
                              .input = ce_format(arena, "%s.flat.ii", step->input)};
    variant.words = ce_words_with(arena, &step->words, step->input, variant.input);
    variant.words = ce_words_with(arena, &variant.words, replay->plan.module_id_file, id);
    CE_PUSH(arena, &variant.outputs, ir);
    struct ce_step_run front_end = {.step = &variant};
    struct ce_step_result made;
    struct ce_error err;
    if (!divert_output(arena, &variant, "--gen_device_file_name") ||
        !divert_output(arena, &variant, "--stub_file_name") ||
        !ce_preprocessed_flatten(arena, step->input, variant.input, &err) ||
        !ce_os_output(id, false, FIXED_MODULE_ID, strlen(FIXED_MODULE_ID), &err) ||
        !run_front_end(replay, &front_end, &variant.words, ir, &err) ||
        !ce_step_gather(replay, &front_end, &made, &err) || !made.outputs[0].size ||
        !made.outputs[1].size || assumes_falsehood(made.outputs[1].data))
        return (struct ir_key){0};
    struct ce_buf fields = ce_step_key_start(replay, step, "cicc by IR");
    const struct ce_digest digest = ce_sha256_of(made.outputs[0].data, made.outputs[0].size);
    ce_put_digest(&fields, &digest);
    put_generated_code(arena, &fields, made.outputs[1].data);
    put_generated_code(arena, &fields, made.outputs[2].data);
    return (struct ir_key){true, ce_key_finish(&fields), front_end.messages};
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
    if (positions_matter(run)) {
        ce_put_bound_paths(replay->job, CE_BOUND_TO_FOLDER, &fields);
        ce_put_text(&fields, replay->source);
    }
    return ce_key_finish(&fields);
}

/* Reads the outputs, and notes whether they hold the module id. */
static bool gather(const struct ce_replay *replay, const struct ce_step_run *run,
                   struct ce_step_result *result, struct ce_error *err)
{
    if (!ce_step_gather(replay, run, result, err))
        return false;
    for (size_t i = 0; i < run->step->outputs.count; i++)
        if (ce_module_id_is_in(replay->job->arena, replay->module_id, result->outputs[i]))
            result->module_id = replay->module_id;
    return true;
}

/* Says whether the store has a result under this key that can be given the replay's module id. */
static bool load(const struct ce_replay *replay, const struct ce_digest *key,
                 struct ce_step_result *result)
{
    if (!ce_step_load(replay, key, replay->lookup_scope, result))
        return false;
    if (!*result->module_id || ce_equal(result->module_id, replay->module_id))
        return true;
    for (size_t i = 0; i < CE_STEP_OUTPUT_LIMIT; i++)
        if (!ce_module_id_replace(replay->job->arena, result->module_id, replay->module_id,
                                  &result->outputs[i]))
            return false;
    /* A message can name a kernel, so it has to be made again. */
    result->module_id = replay->module_id;
    result->text = (struct ce_digest){0};
    return true;
}

/* `messages` are what cicc prints for these tokens, though perhaps with other lines. */
static bool reuse(const struct ce_replay *replay, struct ce_step_run *run,
                  struct ce_step_result *result, struct ce_messages messages, struct ce_error *err)
{
    result->messages = messages;
    if (!ce_step_restore(replay, run, result, err))
        return false;
    run->has_stale_stub = !ce_digest_equal(&result->text, &run->input->text);
    return !run->has_stale_stub || !ce_has_messages(messages) ||
           (ce_cicc_refresh(replay, run, err) && gather(replay, run, result, err));
}

/* A result is kept under its IR only if the optimiser was silent. After a hit, the messages of the
 * front end are therefore all that there are. */
bool ce_cicc_make(const struct ce_replay *replay, struct ce_step_run *run, struct ce_error *err)
{
    const struct ce_digest key = input_key(replay, run);
    bool ir_allowed =
        replay->job->store && !positions_matter(run) && can_stop_after_front_end(replay, run->step);
    struct ce_step_result result;
    struct ir_key ir = {0};
    if (load(replay, &key, &result))
        return reuse(replay, run, &result, result.messages, err);
    if (ir_allowed && replay->tries_ir)
        ir = compute_ir_key(replay, run);
    if (ir.is_known && load(replay, &ir.digest, &result)) {
        result.text = (struct ce_digest){0};
        if (!reuse(replay, run, &result, ir.messages, err))
            return false;
        if (run->source == CE_STEP_FROM_STORE)
            run->source = CE_STEP_FROM_IR;
        ce_step_save(replay, &key, CE_RESULT_ANYWHERE, &result);
        return true;
    }
    if (!ce_step_execute(replay, run, &run->step->words, err) || !gather(replay, run, &result, err))
        return false;
    ce_step_save(replay, &key, CE_RESULT_ANYWHERE, &result);
    if (ir_allowed && !replay->tries_ir && ce_cicc_ir_pays(replay, run) &&
        ce_compile_store_can_keep(replay->job->store))
        ir = compute_ir_key(replay, run);
    if (ir.is_known && count_lines(ir.messages) == count_lines(result.messages))
        ce_step_save(replay, &ir.digest, CE_RESULT_ANYWHERE, &result);
    return true;
}
