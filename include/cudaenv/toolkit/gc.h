/* Removing from the user's own home what cudaenv made and nothing uses. */
#ifndef CUDAENV_TOOLKIT_GC_H
#define CUDAENV_TOOLKIT_GC_H

#include "cudaenv/base/context.h"

struct ce_collected {
    size_t components; /* This counts stored archives and host compilers. */
    size_t downloads;
    size_t locked_trees; /* No lock file chooses these trees any more. */
    uint64_t bytes;
};

/* A dry run counts the same, changes nothing and takes no lock. A record that cannot be read stops
 * the run before anything is removed, since its toolkit may use anything. */
bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err);

/* Counts the toolkits in the user's own home, and the bytes that they take together with the store,
 * the host compilers and the downloads. A file with several names counts once. */
bool ce_home_size(const struct ce_context *context, size_t *toolkits, uint64_t *bytes,
                  struct ce_error *err);

#endif
