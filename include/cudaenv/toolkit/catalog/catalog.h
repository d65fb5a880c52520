/* The catalog: facts about releases, components, drivers and GPUs, built in from manifests/. */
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

struct ce_architecture {
    unsigned sm;             /* 90 for compute capability 9.0 */
    struct ce_version first; /* the first minor release that builds for it */
    struct ce_version last;  /* the last one; it has no parts while new releases support it */
};

struct ce_architectures {
    CE_VECTOR(struct ce_architecture);
};

struct ce_architectures ce_catalog_architectures(struct ce_arena *arena);
bool ce_architecture_is_in(const struct ce_architecture *architecture, struct ce_version release);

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

/* The GPU architectures to build for, in the spelling of each build system. */

struct ce_target {
    unsigned sm;
    const char *suffix; /* It is "", "a" or "f". */
    bool ptx;           /* The user asked for its PTX too. */
};

struct ce_targets {
    CE_VECTOR(struct ce_target);
};

/* Tells whether only Jetson's GPUs have this architecture. Machine code for them runs on no other
 * GPU, and theirs does not run on a Jetson. */
bool ce_is_jetson_architecture(struct ce_arena *arena, unsigned sm);
/* Returns the architectures that the release can build for and that the platform's machines can
 * have, oldest first. */
struct ce_targets ce_targets_of(struct ce_arena *arena, struct ce_version release,
                                const struct ce_platform *platform);
/* Takes 89, 8.9, sm_89, 90a and PyTorch's 9.0+PTX. Keeps the list in order and free of repeats.
 * Fails for one that the release cannot build, and names a release that can. */
bool ce_targets_add(struct ce_arena *arena, struct ce_version release, const char *text,
                    struct ce_targets *targets, struct ce_error *err);
/* Writes the list in one of the formats gencode, cmake, torch and tcnn. Unless the user asked for
 * some PTX, the newest target without a suffix gets it. */
bool ce_targets_show(struct ce_arena *arena, const struct ce_targets *targets, const char *format,
                     const char **text, struct ce_error *err);

#endif
