/* The rules of nvcc's actions, and the two stages in which a replay makes them. The passes of the
 * preprocessor come first, since their tokens are the key of the whole result. */
#ifndef CUDAENV_COMPILE_NVCC_RULES_H
#define CUDAENV_COMPILE_NVCC_RULES_H

#include "replay.h"

const struct ce_rule *ce_rule_of(const struct ce_action *action);
/* Says whether `err` means that a tool has found an error in the user's code. */
bool ce_replay_failed_for_the_code(const struct ce_graph *graph, struct ce_error *err);

/* Runs the passes, and starts `answer` with the dependencies. */
bool ce_replay_preprocess(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err);

/* Makes the other actions, and completes `answer` but for nvcc's own warnings. An error in the
 * user's code is no failure here: it gives an answer with a status. */
bool ce_replay_finish(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err);

#endif
