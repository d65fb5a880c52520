/* The compile cache: runs one call of nvcc, reusing what earlier calls made. docs/compile-cache.md
 * describes its layers. */
#ifndef CUDAENV_COMPILE_COMPILE_H
#define CUDAENV_COMPILE_COMPILE_H

#include "cudaenv/base/context.h"

struct ce_compile_request {
    const struct ce_strings *words; /* The first is the path of nvcc. */
    const struct ce_strings *environment;
    const char *remote; /* It is NULL for the local cache alone. */
    bool read_only;
};

struct ce_compile_reply {
    /* The call was not handled, and nothing was written or printed. The caller runs nvcc itself. */
    bool needs_nvcc;
    /* Otherwise nvcc's files are written, and these are what it would print and exit with. */
    const char *output;
    const char *errors;
    int status;
};

/* The context may lack a home. Trouble with the cache is no failure, since nvcc can still do the
 * work. This fails only for a wrong setting, an interrupt, or a difference that
 * CUDAENV_COMPILE_VERIFY has found. */
bool ce_compile(const struct ce_context *context, const struct ce_compile_request *request,
                struct ce_compile_reply *reply, struct ce_error *err);
#endif
