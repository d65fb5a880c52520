/* Chooses, from what a source offers, the archives that a request asks for. */
#ifndef CUDAENV_TOOLKIT_PLAN_H
#define CUDAENV_TOOLKIT_PLAN_H

#include "cudaenv/toolkit/component.h"
#include "cudaenv/toolkit/source.h"
#include "cudaenv/toolkit/toolkit.h"

struct ce_install_request {
    struct ce_version version;
    const struct ce_platform *platform;
    struct ce_sources sources;
    bool
        sources_given; /* by the user for this run, so they outrank an installed toolkit's source */
    bool profile_given; /* otherwise an installed toolkit keeps its components, and a new one gets
                           the default */
    enum ce_profile profile;
    struct ce_strings with; /* names as the user wrote them */
    struct ce_strings without;
    const char *host_compiler; /* "auto", a path, or NULL to leave it as it is */
    struct ce_installer_file installer;
    const struct ce_toolkit
        *locked;              /* exactly these contents, in place of all that chooses above */
    bool afresh;              /* as if nothing were installed */
    bool takes_what_there_is; /* a component in `with` that the offer lacks is left out */
};

/* `installed` is the same release as it is now, or NULL. Components are added to it, and only
 * `without` takes any away. A component that the offer lacks is CE_NOT_FOUND if another source
 * could have it, and otherwise CE_FAILED or CE_USAGE. */
bool ce_plan(const struct ce_context *context, const struct ce_install_request *request,
             const struct ce_release_contents *offer, const struct ce_toolkit *installed,
             struct ce_toolkit *planned, struct ce_error *err);

#endif
