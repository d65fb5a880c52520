/* The options of GCC and Clang that the compile cache understands. An option is safe when it makes
 * the compiler touch no file that an action does not declare or a pass does not report. */
#ifndef CUDAENV_COMPILE_HOST_GNU_OPTIONS_H
#define CUDAENV_COMPILE_HOST_GNU_OPTIONS_H

#include "cudaenv/core/memory.h"

bool ce_gnu_is_safe(const char *word);
/* Says whether the option is safe, and has the next word for its value. */
bool ce_gnu_takes_value(const char *word);
/* Says whether the option is safe, and whole in this one word. */
bool ce_gnu_is_safe_flag(const char *word);
/* Says whether the option makes the compiler write file names and line numbers into the object. */
bool ce_gnu_records_positions(const char *word);
/* Returns the options that -Wp hands on, and any other word as it is. */
struct ce_strings ce_gnu_preprocessor_options(struct ce_arena *arena, const char *word);

#endif
