/* The steps after the preprocessor, from cudafe++ to the host compiler. */
#ifndef CUDAENV_COMPILE_STEPS_TRANSLATE_H
#define CUDAENV_COMPILE_STEPS_TRANSLATE_H

#include "step.h"

/* Makes the plan's output, and sets the replay's module id. Where nvcc would make up a random id,
 * `known_id` is used instead, unless it is "". */
bool ce_translate(struct ce_replay *replay, const char *known_id, struct ce_error *err);

/* nvcc ends the id with the name of the source's first external symbol. When there is none, it
 * uses a checksum and the process id, and this function then returns true. */
bool ce_module_id_is_random(const char *id);

#endif
