/* Edits to an environment that remember, in the variable CUDAENV_STATE, how to be undone. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_ACTIVATION_PRIVATE_H
#define CUDAENV_TOOLKIT_ACTIVATE_ACTIVATION_PRIVATE_H

#include "cudaenv/toolkit/activate/activation.h"

#define CE_STATE_VARIABLE "CUDAENV_STATE"

/* Applies the edits and records them. The environment must have no edits in force. Each `before` is
 * ignored. */
void ce_edits_apply(struct ce_arena *arena, const struct ce_edits *edits,
                    struct ce_strings *environment);
/* Returns the edits in force. A state that is damaged or from a later cudaenv reads as none. */
struct ce_edits ce_edits_in(struct ce_arena *arena, const struct ce_strings *environment);

#endif
