/* An environment as a list of NAME=value, to be edited and handed to a program. */
#ifndef CUDAENV_BASE_VARIABLES_H
#define CUDAENV_BASE_VARIABLES_H

#include "cudaenv/core/memory.h"

/* NULL when unset; an empty value is "". */
const char *ce_variables_get(const struct ce_strings *variables, const char *name);
/* NULL unsets. */
void ce_variables_set(struct ce_arena *arena, struct ce_strings *variables, const char *name,
                      const char *value);
struct ce_strings ce_variables_copy(struct ce_arena *arena, const struct ce_strings *variables);
/* The folders of this environment's PATH. */
struct ce_strings ce_variables_path(struct ce_arena *arena, const struct ce_strings *variables);
/* Searches PATH as a shell would; a name with "/" is taken as it is. NULL when there is none. */
const char *ce_find_program(struct ce_arena *arena, const struct ce_strings *variables,
                            const char *name);

#endif
