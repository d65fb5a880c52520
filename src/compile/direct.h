/* The first layer: a result found by the command line and the files alone, with no program run. */
#ifndef CUDAENV_COMPILE_DIRECT_H
#define CUDAENV_COMPILE_DIRECT_H

#include "compile/call/job.h"
#include "compile/record/records.h"

/* What a lookup has learnt of the command, which a compile after a miss uses and adds to. */
struct ce_direct_lookup {
    int64_t began; /* It is a time of ce_os_now. */
    struct ce_digest key;
    struct ce_history history;
    bool known_to_remote;

    /* These only serve to explain a miss. The compile sets the last two. */
    struct ce_history found; /* It is the history before the compile has added to it. */
    struct ce_inputs inputs;
    const char *obstacle; /* It says why there can be no candidate, and is otherwise "". */
};

/* Says whether there was a hit, and then fills `answer`. */
bool ce_direct_find(const struct ce_job *job, struct ce_direct_lookup *lookup,
                    struct ce_answer *answer);

/* Stores the lookup's history, with `candidate` added unless it is NULL. The candidate's bound
 * paths and locale are filled in here. `fingerprint` is that of its inputs. */
void ce_direct_record(const struct ce_job *job, struct ce_direct_lookup *lookup,
                      struct ce_candidate *candidate, const struct ce_digest *fingerprint);

/* Says why there was no hit. Call it once, after a compile that succeeded. */
const char *ce_direct_explain(const struct ce_job *job, const struct ce_direct_lookup *lookup);
/* Does the same for a call that nvcc carries out, which can have no hit of this layer. */
const char *ce_direct_explain_absence(const struct ce_job *job, const struct ce_inputs *inputs,
                                      const char *obstacle);

/* Says whether there is a result under this key. */
bool ce_compile_result_load(const struct ce_job *job, const struct ce_digest *key,
                            enum ce_result_scope scope, struct ce_compile_result *result);

#endif
