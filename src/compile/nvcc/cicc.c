#include "cicc.h"

#include "compile/source/portable.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "device_ir.h"
#include "module_id.h"
#include "paths.h"

static enum ce_dependence dependence_with_source(const struct ce_action *action)
{
    return action->source->uses_positions ? CE_DEPENDS_ON_PLACE : ce_cicc_dependence(action);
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

bool ce_cicc_has_stale_stub(const struct ce_action *action)
{
    return action->rule == &ce_cicc_rule &&
           !ce_digest_equal(&action->outcome.positions, &action->source->lines);
}

/* The action's messages came from the same code. When the front end prints fewer lines than those,
 * the others came from the optimiser, and only a whole run gives them back. The PTX stays. */
bool ce_cicc_refresh(struct ce_replay *replay, struct ce_action *action, struct ce_error *err)
{
    struct ce_arena *arena = replay->graph.job->arena;
    struct ce_action variant = ce_device_ir_front_end(arena, action);
    if (!ce_device_ir_is_available(replay, action) ||
        !ce_graph_execute(&replay->graph, &variant, err) ||
        count_lines(variant.outcome.messages) != count_lines(action->outcome.messages)) {
        const char *ptx = ce_action_value(action, "-o");
        variant = ce_action_with(arena, action, ptx, ce_format(arena, "%s.again", ptx));
        if (!ce_os_check_interrupt(err) || !ce_replay_run_as(replay, action, variant, err))
            return false;
    } else {
        action->outcome.messages = variant.outcome.messages;
    }
    action->outcome.positions = action->source->lines;
    return true;
}

static struct ce_key_fields describe_input(const struct ce_replay *replay,
                                           const struct ce_action *action, const char *kind)
{
    const struct ce_preprocessed *source = action->source;
    struct ce_key_fields key = ce_replay_key_start(replay, action, kind);
    enum ce_dependence dependence = dependence_with_source(action);
    if (dependence == CE_DEPENDS_ON_PLACE) {
        ce_key_add_digest(&key, "text", &source->text);
        ce_key_add_paths(&key, replay->graph.job, CE_BOUND_TO_FOLDER);
        ce_key_add_text(&key, "source", replay->source);
    } else {
        ce_key_add_digest(&key, "tokens", &source->tokens);
        ce_key_add_paths(&key, replay->graph.job, source->shown_roots);
    }
    if (dependence == CE_DEPENDS_ON_LINES)
        ce_key_add_digest(&key, "lines", &source->lines);
    return key;
}

static struct ce_action_key key_by_input(struct ce_graph *graph, const struct ce_action *action)
{
    struct ce_key_fields key = describe_input((const struct ce_replay *)graph, action, "cicc");
    return (struct ce_action_key){.is_known = true, .digest = ce_key_finish(&key)};
}

static bool abstract(const struct ce_graph *graph, const struct ce_action *action,
                     const struct ce_action_key *key, struct ce_arena *arena,
                     struct ce_action_result *result)
{
    (void)key;
    return ce_paths_abstract(graph->job, action, arena, result);
}

static bool adapt(const struct ce_graph *graph, const struct ce_action *action,
                  const struct ce_action_key *key, struct ce_arena *arena,
                  struct ce_action_result *result)
{
    (void)key;
    ce_paths_expand(graph->job, action, arena, result);
    return ce_module_id_adapt(arena, ((const struct ce_replay *)graph)->module_id, result);
}

/* A command whose IR has not paid before gets the key only after a run has shown that it would. */
static struct ce_action_key key_by_ir(struct ce_graph *graph, const struct ce_action *action)
{
    const struct ce_replay *replay = (const struct ce_replay *)graph;
    enum ce_dependence dependence = dependence_with_source(action);
    if (dependence != CE_DEPENDS_ON_PLACE && !action->source->from_msvc &&
        ce_device_ir_is_available(replay, action) &&
        (action->state == CE_ACTION_WAITING
             ? replay->tries_ir
             : !replay->tries_ir && ce_device_ir_pays(replay, action) &&
                   ce_results_can_keep(graph->job->results)))
        return ce_device_ir_key(replay, action, dependence == CE_DEPENDS_ON_LINES);
    return (struct ce_action_key){0};
}

/* A result is kept under its IR only if the optimiser was silent. After a hit, the messages of the
 * front end are therefore all that there are, though with the wrong lines. */
static bool abstract_for_ir(const struct ce_graph *graph, const struct ce_action *action,
                            const struct ce_action_key *key, struct ce_arena *arena,
                            struct ce_action_result *result)
{
    return count_lines(key->messages) == count_lines(action->outcome.messages) &&
           abstract(graph, action, key, arena, result);
}

static bool adapt_from_ir(const struct ce_graph *graph, const struct ce_action *action,
                          const struct ce_action_key *key, struct ce_arena *arena,
                          struct ce_action_result *result)
{
    result->outcome.messages = key->messages;
    result->outcome.positions = (struct ce_digest){0};
    return adapt(graph, action, key, arena, result);
}

static bool translate(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    bool ok = ce_graph_execute(graph, action, err);
    action->outcome.positions = action->source->lines;
    action->outcome.module_id = ((const struct ce_replay *)graph)->module_id;
    return ok;
}

/* Fails with CE_FAILED, as cicc itself may, where the portable code would not mean the same. */
static bool check_listing(const struct ce_action *action, const char *listing, const char *stub,
                          struct ce_error *err)
{
    struct ce_arena arena = {0};
    bool ok = ce_read_text(&arena, listing, CE_PREPROCESSED_LIMIT, &listing, err) &&
              (!stub || ce_read_text(&arena, stub, CE_PREPROCESSED_LIMIT, &stub, err));
    /* A listing can have 100 MB, so it is copied only where it has Windows' line endings. */
    if (ok && strchr(listing, '\r'))
        listing = ce_replace(&arena, listing, "\r\n", "\n");
    ok = ok && (ce_portable_is_sound(listing, stub ? stub : "",
                                     ce_strings_has(&action->words, "--device-c")) ||
                ce_fail(err, CE_FAILED, "the code is not portable"));
    ce_arena_free(&arena);
    return ok;
}

/* The listing that was made for the IR's key may show early that the run would be in vain. */
static bool translate_portable(struct ce_graph *graph, struct ce_action *action,
                               struct ce_error *err)
{
    struct ce_arena *arena = graph->job->arena;
    const char *early = ce_device_ir_listing(arena, action);
    if (ce_type_of(early) == CE_REGULAR && !check_listing(action, early, NULL, err))
        return false;
    const char *listing = ce_action_value(action, "--gen_device_file_name");
    struct ce_action variant = *action;
    variant.outputs = ce_variables_copy(arena, &action->outputs);
    CE_PUSH(arena, &variant.outputs, listing);
    bool ok = translate(graph, &variant, err);
    ce_action_take_over(action, &variant);
    return ok && check_listing(action, listing, ce_action_value(action, "--stub_file_name"), err);
}

#define LOOKUPS                                                                                    \
    {                                                                                              \
        {key_by_input, adapt, abstract, CE_RESULT_ANYWHERE, CE_ACTION_REUSED},                     \
        {                                                                                          \
            key_by_ir, adapt_from_ir, abstract_for_ir, CE_RESULT_ANYWHERE, CE_ACTION_REUSED_BY_IR  \
        }                                                                                          \
    }

static const struct ce_rule plain_rule = {.lookups = LOOKUPS, .run = translate};
static const struct ce_rule portable_rule = {.lookups = LOOKUPS, .run = translate_portable};

/* Makes a variant in the action's place, and notes whether its stub and messages are nvcc's. */
static bool make_as(struct ce_graph *graph, struct ce_action *action, struct ce_action variant,
                    struct ce_error *err)
{
    bool ok = ce_graph_make_action(graph, &variant, err);
    ce_action_take_over(action, &variant);
    const struct ce_messages messages = variant.outcome.messages;
    bool is_fresh = ok && ce_digest_equal(&variant.outcome.positions, &variant.source->lines) &&
                    (variant.source == action->source || !(ce_portable_shows_in(messages.errors) ||
                                                           ce_portable_shows_in(messages.output)));
    action->outcome.positions = is_fresh ? action->source->lines : (struct ce_digest){0};
    return ok;
}

/* Gives the variant that reads portable code. It has the action's own source if there is none. */
static bool portable_variant(const struct ce_replay *replay, const struct ce_action *action,
                             struct ce_action *variant, struct ce_error *err)
{
    const struct ce_job *job = replay->graph.job;
    const char *input = action->inputs.items[0];
    const char *path = ce_format(job->arena, "%s.portable.ii", ce_action_value(action, "-o"));
    *variant = ce_action_with(job->arena, action, input, path);
    variant->rule = &portable_rule;
    return ce_cicc_dependence(action) == CE_DEPENDS_ON_PLACE ||
           !ce_action_value(action, "--gen_device_file_name") ||
           !ce_action_value(action, "--stub_file_name") ||
           ce_portable_write(job->arena, &job->roots, action->source, input, path, &variant->source,
                             err);
}

/* Tries portable code, and then the pass as it is. A record that the first cannot work saves later
 * compiles the attempt. `used` gets the source that the outputs were made of. */
static bool make_either(struct ce_replay *replay, struct ce_action *action,
                        const struct ce_preprocessed **used, struct ce_error *err)
{
    struct ce_graph *graph = &replay->graph;
    const struct ce_job *job = graph->job;
    struct ce_action portable, plain = *action;
    plain.rule = &plain_rule;
    *used = action->source;
    if (!portable_variant(replay, action, &portable, err))
        return false;
    if (portable.source == action->source)
        return make_as(graph, action, plain, err);
    struct ce_key_fields fields = describe_input(replay, &portable, "code that is not portable");
    const struct ce_digest key = ce_key_finish(&fields);
    enum ce_result_scope scope = graph->asks_remote ? CE_RESULT_ANYWHERE : CE_RESULT_LOCAL;
    struct ce_cursor record;
    bool is_known = ce_result_get(job->results, &key, scope, job->arena, &record);
    if (!is_known && make_as(graph, action, portable, err)) {
        *used = portable.source;
        return true;
    }
    if (!is_known && err->kind != CE_FAILED)
        return false;
    if (!make_as(graph, action, plain, err))
        return false;
    ce_log(job->context, CE_DETAIL, "The device code depends on its path or position");
    if (!is_known)
        ce_replay_note_fact(replay, &key);
    return true;
}

static bool run(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    struct ce_replay *replay = (struct ce_replay *)graph;
    const struct ce_preprocessed *used;
    if (!make_either(replay, action, &used, err))
        return false;
    if (used->uses_positions)
        replay->needs_positions = true;
    if (ce_cicc_has_stale_stub(action) && ce_has_messages(action->outcome.messages) &&
        !ce_cicc_refresh(replay, action, err))
        return false;
    return ce_cicc_dependence(action) != CE_DEPENDS_ON_LINES || !ce_paths_shares_debug(replay) ||
           ce_paths_make_relative(graph->job, action, err);
}

const struct ce_rule ce_cicc_rule = {.run = run};
