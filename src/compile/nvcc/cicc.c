#include "cicc.h"

#include "compile/source/lines.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "module_id.h"

/* The IR holds the module id even where the PTX does not, so it is made with this one. */
#define FIXED_MODULE_ID "_00000000_4_a_cu_fixed"

/* The options that stop cicc after its front end are not documented. A release belongs here once
 * tests/compile/test_device_programs.py has passed with it for 2,000 pairs. */
static bool can_stop_after_front_end(const struct ce_replay *replay, const struct ce_action *action)
{
    static const char *const proved[] = {"12.2", "12.9", "13.0", "13.2", "13.5"};
    if (replay->graph.job->ir_use == CE_IR_NEVER || ce_action_value(action, "-olto") ||
        ce_strings_has(&action->words, "-lto"))
        return false;
    for (size_t i = 0; i < CE_COUNT(proved); i++)
        if (ce_equal(replay->dry_run.release, proved[i]))
            return true;
    return false;
}

/* cudafe++ is the same front end on nearly the same code, so it gives that part's time. Without
 * it, the front end is taken to last four times as long as the preprocessor. */
bool ce_cicc_ir_pays(const struct ce_replay *replay, const struct ce_action *action)
{
    const struct ce_action *cudafe = ce_graph_find(&replay->graph, CE_TOOL_CUDAFE);
    const struct ce_action *pass = ce_graph_writer(&replay->graph, action->inputs.items[0]);
    int64_t front_end = cudafe ? cudafe->outcome.duration : 4 * pass->outcome.duration;
    return action->outcome.duration >= CE_SECOND && 2 * action->outcome.duration >= 5 * front_end;
}

/* Returns the variant that stops after the front end. It writes the IR in place of the PTX. */
static struct ce_action front_end_of(struct ce_arena *arena, const struct ce_action *action)
{
    struct ce_action variant = ce_action_with(arena, action, ce_action_value(action, "-o"),
                                              ce_format(arena, "%s.ir", action->inputs.items[0]));
    CE_PUSH(arena, &variant.words, "-lto");
    CE_PUSH(arena, &variant.words, "-O0");
    return variant;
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

static bool run(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    bool ok = ce_graph_execute(graph, action, err);
    action->outcome.positions = ce_replay_input(replay, action)->text;
    action->outcome.module_id = replay->module_id;
    return ok;
}

bool ce_cicc_has_stale_stub(const struct ce_replay *replay, const struct ce_action *action)
{
    return action->rule == &ce_cicc_rule &&
           !ce_digest_equal(&action->outcome.positions, &ce_replay_input(replay, action)->text);
}

/* The action's messages came from the same tokens. When the front end prints fewer lines than
 * those, the others came from the optimiser, and only a whole run gives them back. */
bool ce_cicc_refresh(struct ce_replay *replay, struct ce_action *action, struct ce_error *err)
{
    if (can_stop_after_front_end(replay, action)) {
        struct ce_action front_end = front_end_of(replay->graph.job->arena, action);
        if (ce_graph_execute(&replay->graph, &front_end, err) &&
            count_lines(front_end.outcome.messages) == count_lines(action->outcome.messages)) {
            action->outcome.messages = front_end.outcome.messages;
            action->outcome.positions = ce_replay_input(replay, action)->text;
            return true;
        }
    }
    return ce_os_check_interrupt(err) && run(&replay->graph, action, err);
}

static bool finish(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    struct ce_replay *replay = (struct ce_replay *)graph;
    return !ce_cicc_has_stale_stub(replay, action) || !ce_has_messages(action->outcome.messages) ||
           ce_cicc_refresh(replay, action, err);
}

static bool positions_matter(const struct ce_replay *replay, const struct ce_action *action)
{
    return action->records_positions || ce_replay_input(replay, action)->uses_positions;
}

static struct ce_action_key key_by_input(struct ce_graph *graph, const struct ce_action *action)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    struct ce_key_fields key = ce_replay_key_start(replay, action, "cicc");
    if (positions_matter(replay, action)) {
        ce_key_add_digest(&key, "text", &ce_replay_input(replay, action)->text);
        ce_key_add_paths(&key, graph->job, CE_BOUND_TO_FOLDER);
        ce_key_add_text(&key, "source", replay->source);
    } else {
        ce_key_add_digest(&key, "tokens", &ce_replay_input(replay, action)->tokens);
    }
    return (struct ce_action_key){.is_known = true, .digest = ce_key_finish(&key)};
}

/* Gives the result the replay's module id, where its outputs hold another. */
static bool adapt_module_id(const struct ce_graph *graph, const struct ce_action_key *key,
                            struct ce_arena *arena, struct ce_action_result *result)
{
    (void)key;
    const char *old_id = result->outcome.module_id;
    const char *id = result->outcome.module_id = ((const struct ce_replay *)graph)->module_id;
    bool holds_other_id = false;
    for (size_t i = 0; *old_id && !ce_equal(old_id, id) && i < CE_OUTPUT_LIMIT; i++)
        holds_other_id |= ce_module_id_is_in(arena, old_id, result->outputs[i]);
    if (!holds_other_id)
        return true;
    for (size_t i = 0; i < CE_OUTPUT_LIMIT; i++)
        if (!ce_module_id_replace(arena, old_id, id, &result->outputs[i]))
            return false;
    /* A message can name a kernel, so it has to be made again. */
    result->outcome.positions = (struct ce_digest){0};
    return true;
}

/* Adds the digest of C that the front end wrote, less two traces of the host code. Temporaries are
 * named __T0, __T1 and so on by a counter that host code moves too, so they are numbered here by
 * their first appearance. And each host type leaves an empty conditional in the listing. */
static void add_generated_code(struct ce_arena *arena, struct ce_key_fields *key, const char *label,
                               const char *code)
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
    const struct ce_digest digest = ce_digest_finish(&text);
    ce_key_add_digest(key, label, &digest);
}

/* Makes the variant write another file in place of the one that `option` names, as its next output.
 */
static bool divert_output(struct ce_arena *arena, struct ce_action *variant, const char *option)
{
    const char *usual = ce_action_value(variant, option);
    if (!usual)
        return false;
    const char *diverted = ce_format(arena, "%s%s", variant->inputs.items[0], strrchr(usual, '.'));
    *variant = ce_action_with(arena, variant, usual, diverted);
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
static struct ce_action_key compute_ir_key(const struct ce_replay *replay,
                                           const struct ce_action *action, struct ce_arena *arena)
{
    const char *input = action->inputs.items[0];
    const char *flat = ce_format(arena, "%s.flat.ii", input);
    const char *id = ce_format(arena, "%s.module_id", input);
    struct ce_action variant = front_end_of(arena, action);
    variant = ce_action_with(arena, &variant, input, flat);
    variant = ce_action_with(arena, &variant, replay->dry_run.module_id_file, id);
    variant.outputs = (struct ce_strings){0};
    CE_PUSH(arena, &variant.outputs, ce_action_value(&variant, "-o"));
    struct ce_action_result made;
    struct ce_error err;
    if (!divert_output(arena, &variant, "--gen_device_file_name") ||
        !divert_output(arena, &variant, "--stub_file_name") ||
        !ce_preprocessed_flatten(arena, input, flat, &err) ||
        !ce_os_output(id, false, FIXED_MODULE_ID, strlen(FIXED_MODULE_ID), &err) ||
        !ce_graph_execute(&replay->graph, &variant, &err) ||
        !ce_action_read_outputs(arena, &variant, &made, &err) || !made.outputs[0].size ||
        !made.outputs[1].size || assumes_falsehood(made.outputs[1].data))
        return (struct ce_action_key){0};
    struct ce_key_fields key = ce_replay_key_start(replay, action, "cicc by IR");
    const struct ce_digest ir = ce_sha256_of(made.outputs[0].data, made.outputs[0].size);
    ce_key_add_digest(&key, "IR", &ir);
    add_generated_code(arena, &key, "listing", made.outputs[1].data);
    add_generated_code(arena, &key, "stub", made.outputs[2].data);
    return (struct ce_action_key){true, ce_key_finish(&key), variant.outcome.messages};
}

/* A command whose IR has not paid before gets the key only after a run has shown that it would. */
static struct ce_action_key key_by_ir(struct ce_graph *graph, const struct ce_action *action)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    struct ce_action_key key = {0};
    struct ce_arena arena = {0};
    if (!positions_matter(replay, action) && can_stop_after_front_end(replay, action) &&
        (action->state == CE_ACTION_WAITING
             ? replay->tries_ir
             : !replay->tries_ir && ce_cicc_ir_pays(replay, action) &&
                   ce_results_can_keep(graph->job->results)))
        key = compute_ir_key(replay, action, &arena);
    ce_arena_free(&arena);
    return key;
}

/* A result is kept under its IR only if the optimiser was silent. After a hit, the messages of the
 * front end are therefore all that there are, though with the wrong lines. */
static bool optimiser_was_silent(const struct ce_action *action, const struct ce_action_key *key)
{
    return count_lines(key->messages) == count_lines(action->outcome.messages);
}

static bool adapt_from_ir(const struct ce_graph *graph, const struct ce_action_key *key,
                          struct ce_arena *arena, struct ce_action_result *result)
{
    result->outcome.messages = key->messages;
    result->outcome.positions = (struct ce_digest){0};
    return adapt_module_id(graph, key, arena, result);
}

const struct ce_rule ce_cicc_rule = {
    .lookups = {{key_by_input, adapt_module_id, NULL, CE_RESULT_ANYWHERE, CE_ACTION_REUSED},
                {key_by_ir, adapt_from_ir, optimiser_was_silent, CE_RESULT_ANYWHERE,
                 CE_ACTION_REUSED_BY_IR}},
    .run = run,
    .finish = finish,
};
