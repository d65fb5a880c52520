/* cicc turns preprocessed code into PTX, and takes most of a compile's time. It is given portable
 * code where that means the same. Its output is found by the tokens of that input, or by its IR. */
#ifndef CUDAENV_COMPILE_NVCC_CICC_H
#define CUDAENV_COMPILE_NVCC_CICC_H

#include "replay.h"

extern const struct ce_rule ce_cicc_rule;

/* Says whether the action's stub came from the same code on other lines. That shows only in debug
 * information and in the host compiler's messages. */
bool ce_cicc_has_stale_stub(const struct ce_action *action);
/* Makes a stale stub and the action's messages again, for the lines as they are now. */
bool ce_cicc_refresh(struct ce_replay *replay, struct ce_action *action, struct ce_error *err);

#endif
