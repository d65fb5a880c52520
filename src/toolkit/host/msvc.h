/* MSVC as the host compiler. */
#ifndef CUDAENV_TOOLKIT_HOST_MSVC_H
#define CUDAENV_TOOLKIT_HOST_MSVC_H

#include "cudaenv/toolkit/host_compiler.h"

/* `chosen` is the user's cl.exe or its folder, and `origin` what named it; both may be NULL. */
struct ce_host_compiler ce_msvc_choose(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_strings *environment, const char *chosen,
                                       const char *origin);
/* As "msvc 14.39.33519": the cl.exe on PATH, or else the newest. NULL when there is none. */
const char *ce_msvc_name(struct ce_arena *arena, const struct ce_strings *environment);

#endif
