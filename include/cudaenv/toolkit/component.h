/* Component names, profiles and dependencies, from manifests/components.tsv. */
#ifndef CUDAENV_TOOLKIT_COMPONENT_H
#define CUDAENV_TOOLKIT_COMPONENT_H

#include "cudaenv/core/memory.h"

/* Each of the first three holds those before it. */
enum ce_profile {
    CE_PROFILE_COMPILER,
    CE_PROFILE_DEFAULT,
    CE_PROFILE_FULL,
    CE_PROFILE_REQUEST, /* only --with installs it */
    CE_PROFILE_NEVER,   /* part of the driver */
};

struct ce_component {
    const char *name; /* the short one, used everywhere inside cudaenv */
    enum ce_profile profile;
    bool math;
    bool companion;
    bool split; /* where a release lacks it, nvcc or cudart has its files */
    struct ce_strings needs;
    struct ce_strings aliases;
};

struct ce_components {
    CE_VECTOR(struct ce_component);
};

struct ce_components ce_components_load(struct ce_arena *arena);
/* Takes any of a component's names, with or without "@version". One that the table lacks is
 * described as CE_PROFILE_REQUEST. */
struct ce_component ce_component_named(struct ce_arena *arena, const struct ce_components *known,
                                       const char *name);

const char *ce_profile_name(enum ce_profile profile);
/* Takes the three that a user can choose. */
bool ce_profile_parse(const char *text, enum ce_profile *profile, struct ce_error *err);

#endif
