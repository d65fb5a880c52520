/* What a file's name says about its part in a build. Each name is relative to the working directory
 * where the file is below that, so that the place of a checkout has no say. */
#ifndef CUDAENV_CACHE_RESTORE_ROLES_H
#define CUDAENV_CACHE_RESTORE_ROLES_H

#include "cache/key/sources.h"

/* Whether it is a log, a probe or the like, which differs each time and decides no output. */
bool ce_is_log(const char *name);
/* Whether a compiler or a build tool keeps it for itself, so that it holds nobody's work. */
bool ce_is_tool_record(const char *name);

#endif
