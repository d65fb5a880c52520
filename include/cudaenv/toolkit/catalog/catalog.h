/* The catalog: facts about releases, components and drivers, built in from manifests/. */
#ifndef CUDAENV_TOOLKIT_CATALOG_CATALOG_H
#define CUDAENV_TOOLKIT_CATALOG_CATALOG_H

#include "cudaenv/toolkit/catalog/archive.h"

/* Returns the oldest driver that runs this release's programs, or NULL when that is unknown. */
const char *ce_catalog_driver(struct ce_arena *arena, struct ce_version release,
                              const struct ce_platform *platform);

/* Returns a sentence for each known shortcoming of these archives, for the user who installs them.
 */
struct ce_strings ce_catalog_caveats(struct ce_arena *arena,
                                     const struct ce_release_contents *contents);

/* Component names, profiles and dependencies, from manifests/components.tsv. */

/* Each of the first three profiles holds those before it. */
enum ce_profile {
    CE_PROFILE_COMPILER,
    CE_PROFILE_DEFAULT,
    CE_PROFILE_FULL,
    CE_PROFILE_REQUEST, /* for a component that only --with installs */
    CE_PROFILE_NEVER,   /* for a part of the driver */
    CE_PROFILE_RUNTIME, /* no component has it; it selects those that are marked `runtime` */
};

struct ce_component {
    const char *name;        /* the short name, which is used everywhere inside cudaenv */
    enum ce_profile profile; /* the smallest profile that holds it */
    bool math;               /* "--without static" drops its static libraries */
    bool companion;          /* it is released apart from CUDA */
    bool split;              /* in a release that lacks it, nvcc or cudart has its files */
    bool runtime;            /* programs load its shared libraries */
    bool tool;               /* it holds only what runs on the build machine */
    bool developer;          /* it is a debugger, a profiler or a binary utility */
    struct ce_strings needs;
    struct ce_strings aliases; /* the short name, then NVIDIA's names, then any others */
};

struct ce_components {
    CE_VECTOR(struct ce_component);
};

struct ce_components ce_components_load(struct ce_arena *arena);
/* Accepts any of a component's names, with or without "@version". For a name that the table lacks,
 * it returns a component without aliases that has CE_PROFILE_REQUEST. */
struct ce_component ce_component_named(struct ce_arena *arena, const struct ce_components *known,
                                       const char *name);

const char *ce_profile_name(enum ce_profile profile);
/* Accepts only the profiles that a user can choose. */
bool ce_profile_parse(const char *text, enum ce_profile *profile, struct ce_error *err);

#endif
