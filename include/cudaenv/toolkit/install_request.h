/* What the user asks an install to do. */
#ifndef CUDAENV_TOOLKIT_INSTALL_REQUEST_H
#define CUDAENV_TOOLKIT_INSTALL_REQUEST_H

#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/source.h"
#include "cudaenv/toolkit/toolkit.h"

struct ce_install_request {
    struct ce_version version;
    const struct ce_platform *platform;

    struct ce_sources sources;
    /* The user named the sources for this run, so they may replace an installed toolkit's. */
    bool sources_given;
    struct ce_installer_file installer;

    /* Without a profile, an installed toolkit keeps its components and a new one gets the default
     * profile. */
    bool profile_given;
    enum ce_profile profile;
    /* These hold the components' names as the user wrote them. */
    struct ce_strings with;
    struct ce_strings without;
    /* A component in `with` that the source lacks is left out, and is no error. */
    bool takes_what_there_is;

    /* It is "auto", a path, or NULL to keep the installed toolkit's setting. */
    const char *host_compiler;
    /* If it is set, exactly its archives are installed, whatever the members above select. */
    const struct ce_toolkit *locked;
    /* The plan is made as if nothing were installed. */
    bool afresh;
};

#endif
