/* The edits that make build tools find a toolkit and its host compiler. */
#ifndef CUDAENV_TOOLKIT_ACTIVATE_VARIABLES_H
#define CUDAENV_TOOLKIT_ACTIVATE_VARIABLES_H

#include "cudaenv/toolkit/activation.h"
#include "cudaenv/toolkit/toolkit.h"

/* Appends the edits for the toolkit's own folders and programs. */
bool ce_add_toolkit_edits(const struct ce_context *context, const struct ce_toolkit *toolkit,
                          const struct ce_activation_options *options, struct ce_edits *edits,
                          struct ce_error *err);
/* Appends the edits that hand the compiler to nvcc, CMake and ccache. Where this nvcc cannot be
 * told of it, the compiler gets a problem.
 * `is_like_path_gcc` says that PATH has a gcc, and that it builds for the same processor. */
void ce_add_compiler_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_host_compiler *compiler, bool is_like_path_gcc,
                           struct ce_edits *edits);
/* Appends the edits that make nvcc, CMake and make build for the target with this cross compiler.
 */
void ce_add_target_edits(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                         const struct ce_platform *target, const char *compiler,
                         struct ce_edits *edits);

#endif
