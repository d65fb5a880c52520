/* make and ninja decide by file times, so the times must tell the truth about outputs that were
 * built at another moment or on another machine: each is older than every source that it was not
 * built from. The same must stay true of any other build beside the cached one. */
#ifndef CUDAENV_CACHE_RESTORE_TIMES_H
#define CUDAENV_CACHE_RESTORE_TIMES_H

#include "cache/key/sources.h"
#include "cudaenv/core/text.h"
#include "journal.h"

struct ce_output {
    const char *path;
    const char *place; /* the path with its links resolved */
    int64_t modified;
    bool stale; /* It must be built again, whatever its sources hold. */
};

struct ce_outputs {
    CE_VECTOR(struct ce_output);
};

struct ce_retiming {
    const struct ce_context *context;
    const struct ce_patterns *paths;
    const struct ce_tree *inputs;
    const struct ce_sources *now;
    const struct ce_sources *then; /* what the outputs were built from */
    /* This is the time of the entry whose inputs `then` has. With 0, no source gets an old time. */
    int64_t saved_at;
    bool exact;          /* The hashed files are known to be those of the outputs. */
    bool sources_unseen; /* The outputs may depend on files that are not among the sources. */
    struct ce_outputs *outputs;
    /* These outputs are not from `then`, and may be from other content of an unchanged source. */
    const struct ce_strings *extras;
    struct ce_journal *journal;
};

/* Makes each changed source newer than the outputs, and each stale output older than the sources.
 * An unchanged input gets its recorded time, unless that could hide its last edit from another
 * build. This updates `modified` in the outputs, and counts the changed inputs. */
bool ce_retime(const struct ce_retiming *retiming, uint64_t *inputs_changed, struct ce_error *err);

/* Whether the outputs are those of a tool that notices when a command loses an argument, as ninja
 * and CMake's makefiles do. Plain make does not link again after a source has been removed. */
bool ce_outputs_track_commands(const struct ce_outputs *outputs);

#endif
