/* An environment as a list of NAME=value, to be edited and handed to a program. */
#ifndef CUDAENV_BASE_VARIABLES_H
#define CUDAENV_BASE_VARIABLES_H

#include "cudaenv/core/memory.h"

/* Returns NULL for a variable that is unset, and "" for one that is empty. */
const char *ce_variables_get(const struct ce_strings *variables, const char *name);
/* A `value` of NULL unsets the variable. */
void ce_variables_set(struct ce_arena *arena, struct ce_strings *variables, const char *name,
                      const char *value);
struct ce_strings ce_variables_copy(struct ce_arena *arena, const struct ce_strings *variables);
/* Returns the folders of this environment's PATH. An empty entry reads as ".". */
struct ce_strings ce_variables_path(struct ce_arena *arena, const struct ce_strings *variables);
/* Searches PATH as a shell would, and takes a name with "/" as it is. Returns NULL when there is no
 * such program. */
const char *ce_find_program(struct ce_arena *arena, const struct ce_strings *variables,
                            const char *name);

#endif
