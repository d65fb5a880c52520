/* When several compiles need the same work at once, one takes the turn and does it, and the others
 * wait for that. A turn only saves work, so nothing fails here: where the local cache cannot be
 * written or has no locks, each compile does the work itself. */
#ifndef CUDAENV_COMPILE_GRAPH_TURN_H
#define CUDAENV_COMPILE_GRAPH_TURN_H

#include "action.h"
#include "cudaenv/base/files.h"

/* A zeroed turn is not held. One that is held must not move. */
struct ce_turn {
    struct ce_lock lock;
    const atomic_bool *is_suspended; /* It is the action's. */
    pthread_t keeper;
    pthread_mutex_t mutex; /* It guards `is_over`. */
    pthread_cond_t ended;
    bool is_over;
};

/* Takes the turn for the work with this digest and returns true, unless another has it. Then it
 * waits until that one has ended, died or been suspended, or the action is no longer wanted. The
 * caller must hold no claim on the budget, and turns must be taken in one order. */
bool ce_turn_take(const struct ce_context *context, const struct ce_action *action,
                  const struct ce_digest *work, struct ce_turn *turn);
void ce_turn_end(struct ce_turn *turn);

#endif
