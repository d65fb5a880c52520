/* Splits the commands of nvcc's plan into words, as the shell that nvcc gives them to would. */
#ifndef CUDAENV_COMPILE_COMMAND_SHELL_WORDS_H
#define CUDAENV_COMPILE_COMMAND_SHELL_WORDS_H

#include "cudaenv/core/memory.h"

/* Returns false for a command that needs more of a shell than quoting, such as a variable, a
 * pattern or a redirection. */
bool ce_shell_words(struct ce_arena *arena, const char *command, struct ce_strings *words);

#endif
