/* The key of cicc's output by the unoptimised IR, the listing and the stub that its front end
 * makes. Those hold only device code, so they survive edits to host code and to code that nothing
 * uses. */
#ifndef CUDAENV_COMPILE_NVCC_DEVICE_IR_H
#define CUDAENV_COMPILE_NVCC_DEVICE_IR_H

#include "replay.h"

/* Says whether this cicc can stop after its front end, and is allowed to. */
bool ce_device_ir_is_available(const struct ce_replay *replay, const struct ce_action *cicc);
/* Returns the variant that stops there. It writes the IR in place of the PTX. */
struct ce_action ce_device_ir_front_end(struct ce_arena *arena, const struct ce_action *cicc);

/* Says whether the optimiser took so much longer than the front end that computing the key, which
 * takes one more run of the front end, is worth its time. */
bool ce_device_ir_pays(const struct ce_replay *replay, const struct ce_action *cicc);

/* A failure only leaves the key unknown: a whole run of cicc reports any error with the right
 * lines. With `keeps_positions`, the key also covers the lines and columns of the device code. */
struct ce_action_key ce_device_ir_key(const struct ce_replay *replay, const struct ce_action *cicc,
                                      bool keeps_positions);
/* Returns the file in which that run leaves its listing. */
const char *ce_device_ir_listing(struct ce_arena *arena, const struct ce_action *cicc);

#endif
