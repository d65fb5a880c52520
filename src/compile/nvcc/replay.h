/* Replays nvcc's plan in a scratch folder. The passes of the preprocessor come first, since their
 * tokens are the key of the whole result. */
#ifndef CUDAENV_COMPILE_NVCC_REPLAY_H
#define CUDAENV_COMPILE_NVCC_REPLAY_H

#include "compile/graph/graph.h"

/* Asks for the plan, whose files go into the empty folder `scratch`. The module id is derived from
 * the path `source`, or with NULL from the source's own. */
bool ce_replay_begin(const struct ce_job *job, const char *scratch, const char *source,
                     struct ce_replay *replay, struct ce_error *err);

/* Runs the preprocessor's passes, and starts `answer` with the dependencies. */
bool ce_replay_preprocess(struct ce_replay *replay, struct ce_answer *answer, struct ce_error *err);

/* Says which paths the result will hold, apart from the module id. The passes must have run. */
ce_binding ce_replay_binding(const struct ce_replay *replay);
/* Returns the key of the whole result. The passes must have run. */
struct ce_digest ce_replay_key(const struct ce_replay *replay);
/* Returns what the steps so far have printed, in the plan's order and up to the first failure. */
struct ce_messages ce_replay_messages(const struct ce_replay *replay);

/* Runs the remaining steps, and completes `answer` but for nvcc's own warnings. An error in the
 * user's code is no failure here: it gives an answer with a status. `known_id` is as for
 * ce_translate. */
bool ce_replay_finish(struct ce_replay *replay, const char *known_id, struct ce_answer *answer,
                      struct ce_error *err);

#endif
