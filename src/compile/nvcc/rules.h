/* The steps after the preprocessor, from cudafe++ to the host compiler. */
#ifndef CUDAENV_COMPILE_NVCC_RULES_H
#define CUDAENV_COMPILE_NVCC_RULES_H

#include "compile/graph/graph.h"

/* Makes the plan's output, and sets the replay's module id. Where nvcc would make up a random id,
 * `known_id` is used instead, unless it is "". */
bool ce_translate(struct ce_replay *replay, const char *known_id, struct ce_error *err);

#endif
