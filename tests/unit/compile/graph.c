#include "../unit.h"

#include "compile/graph/graph.h"
#include "compile/graph/steps.h"

#include <stdatomic.h>

#define ACTIONS 12

/* An action's one word is its number, and it writes the file of that name. */
static struct {
    unsigned threads;
    bool fails[ACTIONS];
    atomic_bool has_ended[ACTIONS];
    atomic_uint under_way;
    atomic_bool broke_a_rule;
} trial;

static size_t number_of(const char *word)
{
    return (size_t)(word[0] - 'a');
}

static unsigned capacity(const struct ce_job *job)
{
    (void)job;
    return trial.threads;
}

static bool run(const struct ce_job *job, struct ce_action *action, struct ce_error *err)
{
    (void)job, (void)err;
    size_t number = number_of(action->words.items[0]);
    bool is_allowed = ++trial.under_way <= trial.threads && !trial.has_ended[number];
    CE_EACH (input, &action->inputs)
        is_allowed &= trial.has_ended[number_of(*input)] && !trial.fails[number_of(*input)];
    if (!is_allowed)
        trial.broke_a_rule = true;
    if (number % 4 == 1)
        ce_os_sleep(CE_SECOND / 100000);
    action->status = trial.fails[number];
    action->outcome.messages.errors = action->words.items[0];
    trial.under_way--;
    trial.has_ended[number] = true;
    return true;
}

static void ignore(void *user, enum ce_level level, const char *text)
{
    (void)user, (void)level, (void)text;
}

PROPERTY(a_graph_on_any_number_of_threads_says_what_its_actions_would_one_by_one)
{
    const struct ce_context context = {.arena = arena, .events.message = ignore};
    struct ce_steps steps = {.mutex = PTHREAD_MUTEX_INITIALIZER};
    const struct ce_job job = {.steps = &steps,
                               .context = &context,
                               .arena = arena,
                               .executor = &(struct ce_executor){capacity, run}};
    struct ce_graph graph = {.job = &job, .scratch = "/t"};
    struct ce_buf expected = {0};
    bool any_fails = false;
    trial.threads = 1 + random_below(4);
    for (size_t i = 0; i < ACTIONS; i++) {
        const char *name = ce_format(arena, "%c", (char)('a' + i));
        struct ce_action action = {.tool = CE_TOOL_PTXAS};
        CE_PUSH(arena, &action.words, name);
        CE_PUSH(arena, &action.outputs, name);
        CE_EACH (earlier, &graph.actions)
            if (!random_below(5))
                CE_PUSH(arena, &action.inputs, earlier->outputs.items[0]);
        CE_PUSH(arena, &graph.actions, action);
        ce_buf_add(&expected, any_fails ? "" : name);
        any_fails |= trial.fails[i] = !random_below(ACTIONS);
        trial.has_ended[i] = false;
    }
    struct ce_error err;
    const char *said = ce_buf_finish(&expected, arena);
    EXPECT(ce_graph_make(&graph, CE_TOOL_PTXAS, CE_TOOL_PTXAS, &err) == !any_fails);
    EXPECT(!trial.broke_a_rule && ce_equal(ce_graph_messages(&graph).errors, said));
    EXPECT(!any_fails || err.message[0] == said[strlen(said) - 1]);
}
