/* With line information, some releases of ptxas record the time and the size of each source. A
 * worker has no sources, so those go into the PTX, where ptxas looks first. */
#ifndef CUDAENV_COMPILE_CLUSTER_SOURCES_H
#define CUDAENV_COMPILE_CLUSTER_SOURCES_H

#include "compile/graph/action.h"

/* Says whether a source's name in this PTX has an escape, and so cannot be looked up as it is. */
bool ce_ptx_has_escaped_source(const char *ptx);
/* Changes `path`, which is the action's input, to a file from which the ptxas at `tool` makes the
 * same bytes without the sources. */
bool ce_ptx_describe_sources(struct ce_arena *arena, const struct ce_action *action,
                             const char *tool, const char **path, struct ce_error *err);

#endif
