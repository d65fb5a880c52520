/* The outputs and the sources whose times are to be set. */
#ifndef CUDAENV_CACHE_RESTORE_RETIMING_H
#define CUDAENV_CACHE_RESTORE_RETIMING_H

#include "cache/key/sources.h"
#include "cache/tree/journal.h"
#include "cudaenv/core/text.h"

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

/* Whether the name is that of a compiler's output for one source. */
static inline bool ce_is_object_file(const char *path)
{
    return ce_ends_with(path, ".o") || ce_ends_with(path, ".obj");
}

#endif
