/* cicc turns preprocessed code into PTX, and takes most of a compile's time. Its output is found by
 * the tokens of its input, or by the unoptimised IR, the listing and the stub that its front end
 * makes of them. Those hold only device code, so they survive edits to host code and to code that
 * nothing uses. */
#ifndef CUDAENV_COMPILE_NVCC_CICC_H
#define CUDAENV_COMPILE_NVCC_CICC_H

#include "compile/graph/graph.h"

/* Makes the step's outputs, from the store where it can. */
bool ce_cicc_make(const struct ce_replay *replay, struct ce_step_run *run, struct ce_error *err);

/* Makes a stale stub and the step's messages again, for the lines as they are now. */
bool ce_cicc_refresh(const struct ce_replay *replay, struct ce_step_run *run, struct ce_error *err);

/* Says whether the optimiser took so much longer than the front end that computing the IR's key,
 * which takes one more run of the front end, is worth its time. */
bool ce_cicc_ir_pays(const struct ce_replay *replay, const struct ce_step_run *run);

#endif
