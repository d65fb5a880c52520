/* Chooses MSVC as the host compiler. */
#ifndef CUDAENV_TOOLKIT_HOST_MSVC_H
#define CUDAENV_TOOLKIT_HOST_MSVC_H

#include "cudaenv/toolkit/host/compilers.h"

/* `chosen` is the cl.exe that the user named, or its folder, and `chooser` is the setting that
 * names it. When both are NULL, this takes the cl.exe on PATH, or else the newest toolset that the
 * toolkit can use. */
struct ce_host_compiler ce_msvc_choose(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                                       const struct ce_strings *environment, const char *chosen,
                                       const char *chooser);
/* Names the cl.exe that `command` runs, as "msvc 14.39.33519", or returns NULL. Outside a developer
 * prompt, "cl" stands for the toolset that MSBuild would take. */
const char *ce_msvc_name(struct ce_arena *arena, const struct ce_strings *environment,
                         const char *command);

#endif
