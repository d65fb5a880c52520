/* What a file's name says about its part in a build. Each name is relative to the working directory
 * where the file is below that, so that the place of a checkout has no say. */
#ifndef CUDAENV_CACHE_RESTORE_ROLES_H
#define CUDAENV_CACHE_RESTORE_ROLES_H

#include "cache/key/sources.h"

/* Whether it is a log, a probe or the like, which differs each time and decides no output. */
bool ce_is_log(const char *name);
/* Whether a compiler or a build tool keeps it for itself, so that it holds nobody's work. */
bool ce_is_tool_record(const char *name);

/* Whether a configure step keeps its compilers and options there, and reads them back. */
bool ce_is_configuration(const char *name);

/* Returns a digest of the sources that may hold a build's flags where no build tool looks for a
 * change: scripts, makefiles, and the files that the command names. */
uint64_t ce_scripts_digest(struct ce_arena *arena, const struct ce_sources *sources,
                           const struct ce_strings *command);

#endif
