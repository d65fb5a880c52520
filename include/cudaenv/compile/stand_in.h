/* The way in from behind nvcc: answers one step, and counts the steps of a source as one compile.
 */
#ifndef CUDAENV_COMPILE_STAND_IN_H
#define CUDAENV_COMPILE_STAND_IN_H

#include "cudaenv/compile/compile.h"

/* Works as ce_compile does, for one step that nvcc has started through a stand-in. The request's
 * words are then those of the real tool, and `needs_nvcc` means that the caller runs that tool.
 * `release` is the toolkit's, such as "12.2". */
bool ce_compile_step(const struct ce_context *context, const char *release,
                     const struct ce_compile_request *request, struct ce_compile_reply *reply,
                     struct ce_error *err);

#endif
