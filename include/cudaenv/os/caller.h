/* The programs above this one: what they were asked to do, and what they watch. */
#ifndef CUDAENV_OS_CALLER_H
#define CUDAENV_OS_CALLER_H

#include "cudaenv/core/memory.h"

/* Gives the arguments with which a running process of this user was started. */
bool ce_os_command_of(struct ce_arena *arena, uint32_t process, struct ce_strings *words,
                      struct ce_error *err);

/* MSBuild notes each file that a build's programs open, and builds again when one has changed.
 * This hides what the process opens from now on, or stops hiding it. Elsewhere it does nothing. */
void ce_os_hide_files_from_build(bool hides);

#endif
