/* cicc's IR holds the line and column of all its code, and names some variables after their line in
 * the preprocessed file, whatever the markers say. A flat copy of that file keeps both from
 * changing with edits elsewhere. Its code is the same, but for an unknown function in the place of
 * __builtin_unreachable. */
#ifndef CUDAENV_COMPILE_SOURCE_FLATTEN_H
#define CUDAENV_COMPILE_SOURCE_FLATTEN_H

#include "preprocessed.h"

/* Every line gets the number 1 and no indent, and files lose their folders. With `keeps_positions`,
 * lines and columns stay, and files are named below their roots. */
bool ce_flatten(struct ce_arena *arena, const struct ce_roots *roots, bool keeps_positions,
                const char *from, const char *to, struct ce_error *err);

#endif
