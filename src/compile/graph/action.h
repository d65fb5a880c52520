/* An action is one run of a tool: its words, its environment, and the files that it reads and
 * writes in the compile's scratch folder. An executor needs nothing else to run it. */
#ifndef CUDAENV_COMPILE_GRAPH_ACTION_H
#define CUDAENV_COMPILE_GRAPH_ACTION_H

#include "compile/record/records.h"

#include <stdatomic.h>

/* They are in the order in which a source passes through them. */
enum ce_tool {
    CE_TOOL_PREPROCESSOR,
    CE_TOOL_CUDAFE,
    CE_TOOL_CICC,
    CE_TOOL_PTXAS,
    CE_TOOL_FATBINARY,
    CE_TOOL_HOST_COMPILER,
};

struct ce_job;

enum ce_action_state {
    CE_ACTION_WAITING,
    CE_ACTION_RAN,
    CE_ACTION_REUSED,
    CE_ACTION_REUSED_BY_IR,
};

/* What one run of a tool cost. Times are in nanoseconds. */
struct ce_cost {
    int64_t waited_for_core;
    int64_t waited_for_memory;
    int64_t cpu_time;
    uint64_t peak_memory;
    bool on_cluster;
    bool fell_back; /* It ran here in place of a cluster that had a fault or no free worker. */
};

struct ce_action {
    enum ce_tool tool;
    struct ce_strings words;
    const struct ce_strings *environment;
    const char *folder; /* It runs there, or with NULL in the call's working folder. */
    /* The first is the file that it translates. The host compiler's two tools read headers as well,
     * and the preprocessor reads the source where it is. */
    struct ce_strings inputs;
    struct ce_strings outputs; /* Files that nothing reads are left out. */
    /* It writes paths and line numbers into its output: for a debugger or profiler, or as part of
     * the IR for link-time optimisation. */
    bool records_positions;
    const struct ce_preprocessed *source; /* For cudafe++ and cicc, it describes the first input. */
    const struct ce_rule *rule;           /* With NULL, it always runs as it is. */
    /* Unless this is NULL, it turns true when an earlier action has failed. */
    const atomic_bool *is_abandoned;
    /* Unless this is NULL, the executor keeps it true while the tool is suspended. */
    atomic_bool *is_suspended;

    enum ce_action_state state;
    int status;                /* This is other than 0 only if the tool ran and exited so. */
    struct ce_outcome outcome; /* For a reused action, it is that of the run that was stored. */
    struct ce_cost cost;       /* It is zeroed for a reused action. */
};

/* Fails with CE_UNSUPPORTED, for a step of nvcc that cannot be declared as an action. */
static inline bool ce_unknown_action(struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "a step of nvcc that is not recognised");
}

/* Fails with CE_INTERRUPTED after Ctrl-C, or once the action is abandoned. */
bool ce_action_is_wanted(const struct ce_action *action, struct ce_error *err);
/* Returns the word after `option`, or NULL. */
const char *ce_action_value(const struct ce_action *action, const char *option);
/* Returns a copy of the action in which the word or file `from` is `to`, or with NULL is left out.
 * The copy's lists are its own. */
struct ce_action ce_action_with(struct ce_arena *arena, const struct ce_action *action,
                                const char *from, const char *to);

/* Gives the action what became of a variant that was made in its place. */
void ce_action_take_over(struct ce_action *action, const struct ce_action *variant);

/* Read and write the declared outputs, in the form that holds in any scratch folder. */
bool ce_action_read_outputs(struct ce_arena *arena, const struct ce_action *action,
                            struct ce_action_result *result, struct ce_error *err);
bool ce_action_write_outputs(struct ce_arena *arena, const struct ce_action *action,
                             const struct ce_action_result *result, struct ce_error *err);

/* An executor decides where actions run, and how many at once. */
struct ce_executor {
    /* Returns how many of a job's actions may be under way at once. */
    unsigned (*capacity)(const struct ce_job *job);
    /* Runs the action and waits for it. It leaves the outputs in place, and sets the status and the
     * outcome's messages and duration, and the cost. It fails only when the tool did not run to its
     * own end. Any thread may call it. */
    bool (*run)(const struct ce_job *job, struct ce_action *action, struct ce_error *err);
};

#endif
