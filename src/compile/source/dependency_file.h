/* The dependency file of -MD and -MMD. nvcc writes it itself, so no step of its plan does. */
#ifndef CUDAENV_COMPILE_SOURCE_DEPENDENCY_FILE_H
#define CUDAENV_COMPILE_SOURCE_DEPENDENCY_FILE_H

#include "preprocessed.h"

/* Appends the headers of `source` that the dependency file should list and `listed` still lacks. */
void ce_dependencies_add(struct ce_arena *arena, const struct ce_nvcc_call *call,
                         const struct ce_preprocessed *source, struct ce_strings *listed);

/* Returns the file's text, byte for byte as nvcc writes it. */
const char *ce_dependency_text(struct ce_arena *arena, const struct ce_nvcc_call *call,
                               const struct ce_strings *headers);

#endif
