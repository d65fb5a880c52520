/* Finds what a source asks the preprocessor that leaves no trace in the line markers: whether a
 * header exists, and what time it is. The work is linear in the size of the source. */
#ifndef CUDAENV_COMPILE_SOURCE_CONDITIONS_H
#define CUDAENV_COMPILE_SOURCE_CONDITIONS_H

#include "cudaenv/core/memory.h"

/* Starts zeroed, and gathers the directives of all the files of one compile. */
struct ce_conditions {
    struct ce_strings directives; /* These are the #if, #elif and #define lines. */
    bool is_volatile;             /* A file uses the date, the time, a file's time or #embed. */
};

void ce_conditions_add(struct ce_arena *arena, struct ce_conditions *conditions, const char *text);

/* Gives the operands of __has_include and of the macros that wrap it, each with its opening "<" or
 * quote but without the closing one. Returns false when the files alone do not decide what the
 * preprocessor does: a file is volatile, or a macro has a part in an operand. */
bool ce_conditions_headers(struct ce_arena *arena, const struct ce_conditions *conditions,
                           struct ce_strings *operands);

#endif
