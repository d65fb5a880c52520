/* cicc turns preprocessed code into PTX, and takes most of a compile's time. Its output is found by
 * the tokens of its input, or by the unoptimised IR, the listing and the stub that its front end
 * makes of them. Those hold only device code, so they survive edits to host code and to code that
 * nothing uses. */
#ifndef CUDAENV_COMPILE_NVCC_CICC_H
#define CUDAENV_COMPILE_NVCC_CICC_H

#include "replay.h"

extern const struct ce_rule ce_cicc_rule;

/* Says whether the action's stub came from the same code on other lines. That shows only in debug
 * information and in the host compiler's messages. */
bool ce_cicc_has_stale_stub(const struct ce_replay *replay, const struct ce_action *action);
/* Makes a stale stub and the action's messages again, for the lines as they are now. */
bool ce_cicc_refresh(struct ce_replay *replay, struct ce_action *action, struct ce_error *err);

/* Says whether the optimiser took so much longer than the front end that computing the IR's key,
 * which takes one more run of the front end, is worth its time. */
bool ce_cicc_ir_pays(const struct ce_replay *replay, const struct ce_action *action);

#endif
