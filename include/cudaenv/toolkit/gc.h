/* Removing from the home what no toolkit uses. */
#ifndef CUDAENV_TOOLKIT_GC_H
#define CUDAENV_TOOLKIT_GC_H

#include "cudaenv/base/context.h"

struct ce_collected {
    size_t components;
    size_t downloads;
    uint64_t bytes;
};

bool ce_collect_garbage(const struct ce_context *context, bool dry_run,
                        struct ce_collected *collected, struct ce_error *err);

#endif
