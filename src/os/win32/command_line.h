/* One string from a program's arguments, such that the program reads the same arguments back. */
#ifndef CUDAENV_OS_WIN32_COMMAND_LINE_H
#define CUDAENV_OS_WIN32_COMMAND_LINE_H

#include "win32.h"

struct ce_command_line {
    wchar_t *program;
    wchar_t *line;
};

bool ce_win_command_line(struct ce_arena *arena, const struct ce_strings *arguments,
                         struct ce_command_line *command, struct ce_error *err);

#endif
