/* Lists everything on the disk that decided what the preprocessor's passes gave. That is more than
 * the files that they read: a header that appears earlier on the search path changes the result
 * too, and so does one that __has_include asked for. */
#ifndef CUDAENV_COMPILE_INPUTS_COLLECT_H
#define CUDAENV_COMPILE_INPUTS_COLLECT_H

#include "toolchain.h"

struct ce_collection {
    struct ce_inputs inputs;
    /* A header was looked for below these roots by a path that does not move with them. */
    ce_binding binding;
    struct ce_fingerprint fingerprint;
};

/* The toolchain must have been inspected and the passes run after the time `since`. `passes` has an
 * item for each action, which is zeroed unless the action preprocesses. Fails when no list
 * of files can decide the result, and `err` then says why. */
bool ce_inputs_collect(const struct ce_graph *graph, const struct ce_toolchain *toolchain,
                       const struct ce_preprocessed *passes, int64_t since,
                       struct ce_collection *collection, struct ce_error *err);

#endif
