/* Selection turns a profile and the user's lists of names into a set of components. */
#ifndef CUDAENV_TOOLKIT_INSTALL_SELECTION_H
#define CUDAENV_TOOLKIT_INSTALL_SELECTION_H

#include "cudaenv/toolkit/install/request.h"

/* The lists hold short names, and no name is in both. */
struct ce_selection {
    struct ce_strings whole;
    struct ce_strings headers;
    bool without_static;
};

/* Tells whether the request leaves a toolkit that has only shared libraries. A compiler, once
 * installed, is never taken away. */
bool ce_selects_runtime(const struct ce_install_request *request,
                        const struct ce_toolkit *installed);
/* Gives the profile that the request adds. Returns false if it adds none. */
bool ce_selects_profile(const struct ce_install_request *request,
                        const struct ce_toolkit *installed, enum ce_profile *profile);
bool ce_profile_holds(enum ce_profile profile, const struct ce_component *component);

/* Selects the whole components among those of `available`, with all that they need. `installed` may
 * be NULL. It fails as ce_plan does. */
bool ce_select_whole(const struct ce_context *context, const struct ce_install_request *request,
                     const struct ce_release_contents *available,
                     const struct ce_toolkit *installed, struct ce_selection *selection,
                     struct ce_error *err);
/* Then selects the libraries that get only their headers. `installed` has those so far. */
bool ce_select_headers(const struct ce_context *context, const struct ce_install_request *request,
                       const struct ce_release_contents *available,
                       const struct ce_archives *installed, struct ce_selection *selection,
                       struct ce_error *err);

#endif
