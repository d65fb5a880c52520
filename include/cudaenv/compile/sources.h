/* A call of nvcc with several sources is a compile of each, in turn. */
#ifndef CUDAENV_COMPILE_SOURCES_H
#define CUDAENV_COMPILE_SOURCES_H

#include "cudaenv/compile/compile.h"

/* Works as ce_compile does, for any number of sources. Each is cached and counted by itself, and as
 * with nvcc, the first that fails is the last. */
bool ce_compile_sources(const struct ce_context *context, const struct ce_compile_request *request,
                        struct ce_compile_reply *reply, struct ce_error *err);

#endif
