/* make and ninja decide by file times, so the times must tell the truth about outputs that were
 * built at another moment or on another machine: each is older than every source that it was not
 * built from. The same must stay true of any other build beside the cached one. */
#ifndef CUDAENV_CACHE_RESTORE_TIMES_H
#define CUDAENV_CACHE_RESTORE_TIMES_H

#include "retiming.h"

/* Makes each changed source newer than the outputs, and each stale output older than the sources.
 * An unchanged input gets its recorded time, unless that could hide its last edit from another
 * build. This updates `modified` in the outputs, and counts the changed inputs. */
bool ce_retime(const struct ce_retiming *retiming, uint64_t *inputs_changed, struct ce_error *err);

/* Whether the outputs are those of a tool that notices when a command loses an argument, as ninja
 * and CMake's makefiles do. Plain make does not link again after a source has been removed. */
bool ce_outputs_track_commands(const struct ce_outputs *outputs);

#endif
