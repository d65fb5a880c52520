/* One replay of nvcc's steps: their graph, and what the rules of its actions share. */
#ifndef CUDAENV_COMPILE_NVCC_REPLAY_H
#define CUDAENV_COMPILE_NVCC_REPLAY_H

#include "compile/inputs/toolchain.h"
#include "dry_run.h"

#include <stdatomic.h>

struct ce_replay {
    struct ce_graph graph; /* It is first, so that a rule finds its replay from its graph. */
    struct ce_dry_run dry_run;
    struct ce_toolchain toolchain;  /* It is zeroed when the job keeps no results. */
    struct ce_preprocessed *passes; /* It has an item for each action. */
    const char *source;             /* nvcc derives the module id from this path. */
    const char *module_id;          /* It is "" until an action has written it. */
    const char *known_id; /* Unless it is "", it takes the place of an id that nvcc makes up. */
    bool tries_ir;
    /* Device code depends on its own position, so every step must see nvcc's paths. */
    atomic_bool needs_positions;
};

/* Asks nvcc for its steps, whose files go into the empty folder `scratch`. The module id is derived
 * from the path `source`, or with NULL from the source's own. The replay must not move. */
bool ce_replay_begin(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay, struct ce_error *err);
/* Does the same but leaves the graph empty, for a caller that knows a step already. */
void ce_replay_start(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay);
/* Runs a variant in the action's place, with no lookup. */
bool ce_replay_run_as(const struct ce_replay *replay, struct ce_action *action,
                      struct ce_action variant, struct ce_error *err);
/* Stores a result that says nothing but that what its key describes is true. */
void ce_replay_note_fact(const struct ce_replay *replay, const struct ce_digest *key);
/* Starts a key with the tools and the action's options, leaving out the paths of scratch files and
 * of the source. */
struct ce_key_fields ce_replay_key_start(const struct ce_replay *replay,
                                         const struct ce_action *action, const char *kind);

#endif
