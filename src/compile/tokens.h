/* The second layer: a result found by what the preprocessor gives. Where there is none, it makes
 * the rest of the graph. Either way it stores what the direct layer needs for the next call. */
#ifndef CUDAENV_COMPILE_TOKENS_H
#define CUDAENV_COMPILE_TOKENS_H

#include "cudaenv/compile/stats.h"
#include "direct.h"

/* `outcome` gets the layer that helped, or says that none did or that the code has an error. */
bool ce_build(const struct ce_job *job, struct ce_direct_lookup *lookup, struct ce_answer *answer,
              enum ce_counter *outcome, struct ce_error *err);

/* Runs every action again with no lookup, with the module id of `result`. */
bool ce_build_again(const struct ce_job *job, const struct ce_compile_result *result,
                    struct ce_answer *answer, struct ce_error *err);

#endif
