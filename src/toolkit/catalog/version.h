/* The two things that name a release: its version, and the platform that it is for. */
#ifndef CUDAENV_TOOLKIT_CATALOG_VERSION_PRIVATE_H
#define CUDAENV_TOOLKIT_CATALOG_VERSION_PRIVATE_H

#include "cudaenv/toolkit/catalog/version.h"

/* Returns the first three numbers of a component's version, such as 9.10.2 of "9.10.2.21". */
struct ce_version ce_version_prefix(const char *text);

/* Returns the name of a machine's platform, given that of its system and the first line of its
 * /etc/nv_tegra_release, which is "" on all but a Jetson. */
const char *ce_platform_of_machine(const char *system, const char *tegra_release);

#endif
