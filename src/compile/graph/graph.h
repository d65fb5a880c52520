/* A compile is a graph of actions, in which each waits for those that write its files. This is the
 * one place that looks an action up, runs it and stores its result. What is particular to a tool is
 * in its rule. */
#ifndef CUDAENV_COMPILE_GRAPH_GRAPH_H
#define CUDAENV_COMPILE_GRAPH_GRAPH_H

#include "action.h"
#include "compile/record/key.h"

struct ce_graph {
    const struct ce_job *job;
    const char *scratch; /* Every file that the actions write is in this folder. */
    struct ce_strings environment;
    struct {
        CE_VECTOR(struct ce_action);
    } actions; /* They are in an order in which they can run one by one. */
    bool asks_remote;
    /* Says whether the tools are still the ones that the keys name. */
    bool (*can_store)(const struct ce_graph *graph);
    _Atomic(struct ce_late_key *) late_keys; /* These are being worked out beside the actions. */
};

struct ce_action_key {
    bool is_known;
    struct ce_digest digest;
    struct ce_messages messages; /* A key that takes a run of the tool has what that printed. */
};

/* One way to find an action's result. */
struct ce_lookup {
    /* It is called before the action runs, and if it gave no key then, once more afterwards, in a
     * thread of its own. */
    struct ce_action_key (*key)(struct ce_graph *graph, const struct ce_action *action);
    /* Changes a stored result into what the action would make now, or says that it cannot. The
     * arena is for the outputs. With NULL, every result is right as it is. */
    bool (*adapt)(const struct ce_graph *graph, const struct ce_action *action,
                  const struct ce_action_key *key, struct ce_arena *arena,
                  struct ce_action_result *result);
    /* Changes the action's result into what is stored under the key, or says that none may be. With
     * NULL, every result is stored as it is. */
    bool (*abstract)(const struct ce_graph *graph, const struct ce_action *action,
                     const struct ce_action_key *key, struct ce_arena *arena,
                     struct ce_action_result *result);
    enum ce_result_scope scope;
    enum ce_action_state state; /* A hit leaves the action in this state. */
};

#define CE_LOOKUP_LIMIT 2

/* How one kind of action is made. Any member may be left out. */
struct ce_rule {
    /* They are tried in order, and a result is stored under the key of each that missed. */
    struct ce_lookup lookups[CE_LOOKUP_LIMIT];
    /* It takes the place of ce_graph_execute. */
    bool (*run)(struct ce_graph *graph, struct ce_action *action, struct ce_error *err);
    /* It follows once the outputs are in place, whether the action ran or was reused. */
    bool (*finish)(struct ce_graph *graph, struct ce_action *action, struct ce_error *err);
};

/* Makes the actions of the tools from `first` to `last`, as many at once as the executor allows.
 * After a failure, the actions before the failed one are still made, so that the first failure is
 * the one that nvcc would meet. Those after it are abandoned. */
bool ce_graph_make(struct ce_graph *graph, enum ce_tool first, enum ce_tool last,
                   struct ce_error *err);
/* With this, a rule that ce_graph_make has called makes a variant of its action by another rule. */
bool ce_graph_make_action(struct ce_graph *graph, struct ce_action *action, struct ce_error *err);
/* Runs an action, which may be a variant of one in the graph, with no lookup. It fails with
 * CE_FAILED when the tool does. Its lists must be in the job's arena, since the steps keep them. */
bool ce_graph_execute(const struct ce_graph *graph, struct ce_action *action, struct ce_error *err);

/* These return the first action of this tool, the last that writes this file, and the first that
 * failed, or NULL. */
struct ce_action *ce_graph_find(const struct ce_graph *graph, enum ce_tool tool);
struct ce_action *ce_graph_writer(const struct ce_graph *graph, const char *path);
struct ce_action *ce_graph_failure(const struct ce_graph *graph);
/* Returns what the actions have printed so far, in their order and up to the first failure. */
struct ce_messages ce_graph_messages(const struct ce_graph *graph);

#endif
