#include "graph.h"

#include "cudaenv/base/context.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "steps.h"
#include "turn.h"

struct ce_action *ce_graph_find(const struct ce_graph *graph, enum ce_tool tool)
{
    CE_EACH (action, &graph->actions)
        if (action->tool == tool)
            return action;
    return NULL;
}

struct ce_action *ce_graph_writer(const struct ce_graph *graph, const char *path)
{
    struct ce_action *writer = NULL;
    CE_EACH (action, &graph->actions)
        if (ce_strings_has(&action->outputs, path))
            writer = action;
    return writer;
}

struct ce_action *ce_graph_failure(const struct ce_graph *graph)
{
    CE_EACH (action, &graph->actions)
        if (action->status)
            return action;
    return NULL;
}

struct ce_messages ce_graph_messages(const struct ce_graph *graph)
{
    struct ce_buf output = {0}, errors = {0};
    CE_EACH (action, &graph->actions) {
        if (action->state != CE_ACTION_WAITING) {
            ce_buf_add(&output, action->outcome.messages.output);
            ce_buf_add(&errors, action->outcome.messages.errors);
        }
        if (action->status)
            break;
    }
    return (struct ce_messages){ce_buf_finish(&output, graph->job->arena),
                                ce_buf_finish(&errors, graph->job->arena)};
}

static void note_step(const struct ce_job *job, const struct ce_action *action, int64_t started)
{
    pthread_mutex_lock(&job->steps->mutex);
    CE_PUSH(job->arena, job->steps, (struct ce_step){*action, started, ce_os_ticks()});
    pthread_mutex_unlock(&job->steps->mutex);
}

bool ce_graph_execute(const struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    const struct ce_job *job = graph->job;
    const char *name = ce_path_name(action->words.items[0]);
    struct ce_outcome *outcome = &action->outcome;
    *outcome = (struct ce_outcome){.messages = {"", ""}, .module_id = ""};
    action->state = CE_ACTION_RAN;
    action->cost = (struct ce_cost){0};
    int64_t started = ce_os_ticks();
    if (!job->executor->run(job, action, err))
        return false;
    note_step(job, action, started);
    /* ptxas names its input, in a folder that is gone by the time that anyone reads the message. */
    const char *scratch = ce_format(job->arena, "%s/", graph->scratch);
    outcome->messages.output = ce_replace(job->arena, outcome->messages.output, scratch, "");
    outcome->messages.errors = ce_replace(job->arena, outcome->messages.errors, scratch, "");
    ce_results_note_work(job->results, outcome->duration);
    ce_log(job->context, CE_DETAIL, "Ran %s in %.2f s%s", name,
           (double)outcome->duration / CE_SECOND, action->cost.on_cluster ? " on the cluster" : "");
    return !action->status || ce_fail(err, CE_FAILED, "%s failed", name);
}

/* Puts the outputs in place if the lookup finds them. They can be large, so they are freed here. */
static bool reuse(const struct ce_graph *graph, struct ce_action *action,
                  const struct ce_lookup *lookup, const struct ce_action_key *key,
                  struct ce_error *err)
{
    const struct ce_job *job = graph->job;
    enum ce_result_scope scope = graph->asks_remote ? lookup->scope : CE_RESULT_LOCAL;
    struct ce_arena arena = {0};
    struct ce_cursor record;
    struct ce_action_result result;
    int64_t started = ce_os_ticks();
    bool found = ce_result_get(job->results, &key->digest, scope, &arena, &record) &&
                 ce_action_result_decode(&record, &result) &&
                 (!lookup->adapt || lookup->adapt(graph, action, key, &arena, &result));
    bool ok = !found || ce_action_write_outputs(&arena, action, &result, err);
    if (found) {
        action->state = lookup->state;
        action->outcome = result.outcome;
        action->outcome.messages.output = ce_copy(job->arena, result.outcome.messages.output);
        action->outcome.messages.errors = ce_copy(job->arena, result.outcome.messages.errors);
        action->outcome.module_id = ce_copy(job->arena, result.outcome.module_id);
        action->cost = (struct ce_cost){0};
        note_step(job, action, started);
        ce_log(job->context, CE_DETAIL, "Reused the output of %s",
               ce_path_name(action->words.items[0]));
    }
    ce_arena_free(&arena);
    return ok;
}

static void store(const struct ce_graph *graph, const struct ce_action *action,
                  const struct ce_lookup *lookup, const struct ce_action_key *key,
                  struct ce_action_result result)
{
    struct ce_arena arena = {0};
    struct ce_buf record = {0};
    bool keeps = key->is_known && graph->can_store(graph) &&
                 (!lookup->abstract || lookup->abstract(graph, action, key, &arena, &result));
    if (keeps)
        ce_action_result_encode(&record, &result);
    ce_arena_free(&arena);
    if (keeps)
        ce_result_put(graph->job->results, &key->digest, lookup->scope, &record);
}

/* A key that is asked for after a run may take a run of its own, which no other action needs. */
struct ce_late_key {
    struct ce_late_key *next;
    pthread_t thread;
    struct ce_graph *graph;
    struct ce_action action;
    const struct ce_lookup *lookup;
    struct ce_arena arena; /* It holds the outputs, which later actions may change on the disk. */
    struct ce_action_result result;
};

static void *store_late(void *user)
{
    struct ce_late_key *late = user;
    const struct ce_action_key key = late->lookup->key(late->graph, &late->action);
    store(late->graph, &late->action, late->lookup, &key, late->result);
    ce_arena_free(&late->arena);
    return NULL;
}

/* Stores the action's result under the keys that missed. */
static bool store_all(struct ce_graph *graph, const struct ce_action *action,
                      const struct ce_action_key *keys, size_t missed, struct ce_error *err)
{
    struct ce_late_key *late = CE_NEW(graph->job->arena, struct ce_late_key, 1);
    *late = (struct ce_late_key){.graph = graph, .action = *action};
    bool ok = ce_action_read_outputs(&late->arena, action, &late->result, err);
    for (size_t i = 0; ok && i < missed; i++) {
        store(graph, action, &action->rule->lookups[i], &keys[i], late->result);
        if (!keys[i].is_known)
            late->lookup = &action->rule->lookups[i];
    }
    if (!late->lookup || pthread_create(&late->thread, NULL, store_late, late))
        ce_arena_free(&late->arena);
    else
        late->next = atomic_exchange(&graph->late_keys, late);
    return ok;
}

/* Another compile can find only what is stored, and only under a key that is not this one's own. */
static bool is_worth_a_turn(const struct ce_graph *graph, const struct ce_lookup *lookup)
{
    return lookup->scope != CE_RESULT_LOCAL && ce_results_can_keep(graph->job->results);
}

/* The turn for a key is held from before its lookup until the result is stored under it. */
static bool make_in_turn(struct ce_graph *graph, struct ce_action *action, struct ce_turn *turns,
                         struct ce_error *err)
{
    const struct ce_rule *rule = action->rule ? action->rule : &(struct ce_rule){0};
    struct ce_action_key keys[CE_LOOKUP_LIMIT];
    size_t missed = 0;
    action->state = CE_ACTION_WAITING;
    for (; graph->job->results && missed < CE_LOOKUP_LIMIT && rule->lookups[missed].key; missed++) {
        keys[missed] = rule->lookups[missed].key(graph, action);
        if (keys[missed].is_known && is_worth_a_turn(graph, &rule->lookups[missed]))
            ce_turn_take(graph->job->context, action, &keys[missed].digest, &turns[missed]);
        if (keys[missed].is_known &&
            !reuse(graph, action, &rule->lookups[missed], &keys[missed], err))
            return false;
        if (action->state != CE_ACTION_WAITING)
            break;
    }
    if (action->state == CE_ACTION_WAITING &&
        !(rule->run ? rule->run(graph, action, err) : ce_graph_execute(graph, action, err)))
        return false;
    if (rule->finish && !rule->finish(graph, action, err))
        return false;
    return !missed || store_all(graph, action, keys, missed, err);
}

bool ce_graph_make_action(struct ce_graph *graph, struct ce_action *action, struct ce_error *err)
{
    struct ce_turn turns[CE_LOOKUP_LIMIT] = {0};
    bool ok = make_in_turn(graph, action, turns, err);
    for (size_t i = 0; i < CE_LOOKUP_LIMIT; i++)
        ce_turn_end(&turns[i]);
    return ok;
}

enum progress {
    TO_DO,
    UNDER_WAY,
    DONE,
};

struct schedule {
    struct ce_graph *graph;
    pthread_mutex_t mutex; /* It guards the members below. */
    pthread_cond_t progressed;
    enum progress *progress; /* These two have an item for each action. */
    atomic_bool *abandoned;
    size_t end; /* No action from this one on starts, since this one has failed. */
    struct ce_error *err;
};

static bool share_a_file(const struct ce_strings *some, const struct ce_strings *others)
{
    CE_EACH (path, some)
        if (ce_strings_has(others, *path))
            return true;
    return false;
}

/* Two actions keep their order when one writes a file that the other reads or writes. */
static bool is_ready(const struct schedule *schedule, size_t index)
{
    const struct ce_action *actions = schedule->graph->actions.items, *action = &actions[index];
    for (size_t i = 0; i < index; i++)
        if (schedule->progress[i] != DONE && (share_a_file(&actions[i].outputs, &action->inputs) ||
                                              share_a_file(&actions[i].outputs, &action->outputs) ||
                                              share_a_file(&actions[i].inputs, &action->outputs)))
            return false;
    return true;
}

/* Waits for an action that can start, and gives the first such. Returns false when none is left. */
static bool take_action(struct schedule *schedule, size_t *index)
{
    for (;; pthread_cond_wait(&schedule->progressed, &schedule->mutex)) {
        bool any_left = false;
        for (*index = 0; *index < schedule->end; ++*index) {
            if (schedule->progress[*index] != TO_DO)
                continue;
            any_left = true;
            if (is_ready(schedule, *index))
                return true;
        }
        if (!any_left)
            return false;
    }
}

static bool work(void *user, size_t task, unsigned worker, struct ce_error *err)
{
    (void)task, (void)worker;
    struct schedule *schedule = user;
    pthread_mutex_lock(&schedule->mutex);
    for (size_t index; take_action(schedule, &index);) {
        schedule->progress[index] = UNDER_WAY;
        pthread_mutex_unlock(&schedule->mutex);
        bool ok =
            ce_os_check_interrupt(err) &&
            ce_graph_make_action(schedule->graph, &schedule->graph->actions.items[index], err);
        pthread_mutex_lock(&schedule->mutex);
        schedule->progress[index] = DONE;
        if (!ok && index < schedule->end) {
            for (size_t later = index + 1; later < schedule->end; later++)
                schedule->abandoned[later] = true;
            schedule->end = index;
            *schedule->err = *err;
        }
        pthread_cond_broadcast(&schedule->progressed);
    }
    pthread_mutex_unlock(&schedule->mutex);
    return true;
}

bool ce_graph_make(struct ce_graph *graph, enum ce_tool first, enum ce_tool last,
                   struct ce_error *err)
{
    const struct ce_job *job = graph->job;
    const size_t count = graph->actions.count;
    struct ce_error failure;
    struct schedule schedule = {.graph = graph,
                                .mutex = PTHREAD_MUTEX_INITIALIZER,
                                .progressed = PTHREAD_COND_INITIALIZER,
                                .progress = CE_NEW(job->arena, enum progress, count),
                                .abandoned = CE_NEW(job->arena, atomic_bool, count),
                                .end = count,
                                .err = &failure};
    atomic_bool *suspended = CE_NEW(job->arena, atomic_bool, count);
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        enum ce_tool tool = graph->actions.items[i].tool;
        schedule.progress[i] = tool >= first && tool <= last ? TO_DO : DONE;
        graph->actions.items[i].is_abandoned = &schedule.abandoned[i];
        graph->actions.items[i].is_suspended = &suspended[i];
        wanted += schedule.progress[i] == TO_DO;
    }
    unsigned threads = job->executor->capacity(job);
    bool ok = ce_parallel(threads, CE_MIN(threads, wanted), work, &schedule, err);
    for (const struct ce_late_key *late = atomic_exchange(&graph->late_keys, NULL); late;
         late = late->next)
        pthread_join(late->thread, NULL);
    if (!ok)
        return false;
    if (schedule.end < count)
        *err = failure;
    return schedule.end == count;
}
