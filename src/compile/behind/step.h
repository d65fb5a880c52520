/* Makes one of nvcc's steps as the action that it would be in a replay. Its files are copied into a
 * scratch folder under the names that --keep gives them, so its keys and results are the same. */
#ifndef CUDAENV_COMPILE_BEHIND_STEP_H
#define CUDAENV_COMPILE_BEHIND_STEP_H

#include "journal.h"

enum ce_step_check {
    CE_STEP_UNCHECKED,
    CE_STEP_AGREES,
    CE_STEP_DIFFERS,
};

struct ce_step_answer {
    enum ce_action_state state;
    struct ce_outcome outcome;
    int status;
    int64_t work;            /* It took this long, without the check of a reused result. */
    struct ce_inputs inputs; /* The first step lists the project's files, to explain a miss. */
    enum ce_step_check check;
};

/* Leaves the step's outputs where nvcc expects them. The first step fills in `facts`, and the
 * others read them. An error in the user's code is no failure, and gives an answer with a status.
 * With `verifies`, a reused result that differs from a fresh one fails with CE_INTEGRITY. */
bool ce_step_make(const struct ce_job *job, const struct ce_caller *caller, bool verifies,
                  struct ce_step_facts *facts, struct ce_step_answer *answer, struct ce_error *err);

#endif
