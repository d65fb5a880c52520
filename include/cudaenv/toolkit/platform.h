/* The systems that NVIDIA builds toolkits for. */
#ifndef CUDAENV_TOOLKIT_PLATFORM_H
#define CUDAENV_TOOLKIT_PLATFORM_H

#include "cudaenv/core/memory.h"

struct ce_platform {
    const char *name;   /* as in NVIDIA's manifests */
    const char *target; /* the folder of headers and libraries, or NULL if it cannot be installed */
    bool windows;
};

/* Finds a platform by its name in any letter case. A NULL name means this machine's. */
bool ce_platform_find(const char *name, const struct ce_platform **platform, struct ce_error *err);
/* Returns the name of a machine's platform, given that of its system and the first line of its
 * /etc/nv_tegra_release, which is "" on all but a Jetson. */
const char *ce_platform_of_machine(const char *system, const char *tegra_release);
const struct ce_platform *ce_platform_native(void);
/* Returns one of the known platforms, or NULL past the last. */
const struct ce_platform *ce_platform_at(size_t index);

#endif
