/* The placeholders that read the disk. Each sets the value of `part` from its argument. */
#ifndef CUDAENV_CACHE_KEY_PLACEHOLDERS_H
#define CUDAENV_CACHE_KEY_PLACEHOLDERS_H

#include "cache/tree/patterns.h"
#include "cudaenv/cache/key.h"

struct ce_reading {
    const struct ce_context *context;
    struct ce_patterns outputs; /* the cached paths, of which there may be none */
    /* With this set, a file that has not changed since `earlier_at` keeps its earlier digest. */
    const struct ce_key_part *earlier;
    int64_t earlier_at;
};

bool ce_reading_is_output(const struct ce_reading *reading, const char *path);

/* {hash:GLOBS} is what GitHub's hashFiles() gives. This also lists the files in `part`, and after
 * them those behind links to folders, which that value leaves out. */
bool ce_placeholder_hash(const struct ce_reading *reading, const char *globs,
                         struct ce_key_part *part, struct ce_error *err);

#endif
