/* The two things that name a release: its version, and the platform that it is for. */
#ifndef CUDAENV_TOOLKIT_CATALOG_VERSION_H
#define CUDAENV_TOOLKIT_CATALOG_VERSION_H

#include "cudaenv/core/memory.h"

/* A release has all three parts. Fewer stand for the newest release that starts so, and none for
 * "latest". Unused parts are 0. */
struct ce_version {
    unsigned part[3];
    unsigned count;
};

struct ce_versions {
    CE_VECTOR(struct ce_version);
};

struct ce_version_text {
    char text[40];
};

/* Accepts 12.2.2, 12.2, 12, latest, v12.2, 122 and cu122, in any letter case. */
bool ce_version_parse(const char *text, struct ce_version *version, struct ce_error *err);
/* Accepts only the canonical text of a release, such as "12.2.2". */
bool ce_release_parse(const char *text, struct ce_version *release);
struct ce_version_text ce_version_show(struct ce_version version);
/* Orders versions as strcmp orders strings. A missing part counts as 0. */
int ce_version_compare(struct ce_version a, struct ce_version b);
bool ce_version_before(struct ce_version version, unsigned major, unsigned minor);
/* Returns 12.2 for 12.2.2. */
struct ce_version ce_version_minor(struct ce_version release);
/* Tells whether `release` starts with the parts of `wanted`. */
bool ce_version_matches(struct ce_version wanted, struct ce_version release);

/* Keeps the list sorted, oldest first, and free of repeats. */
void ce_versions_add(struct ce_arena *arena, struct ce_versions *releases,
                     struct ce_version release);
/* Finds the newest release that matches. Returns false when none does. */
bool ce_versions_newest(const struct ce_versions *releases, struct ce_version wanted,
                        struct ce_version *found);
/* Returns the releases on either side of `wanted`, as "12.6.3 or 12.8.0". */
const char *ce_versions_nearest(struct ce_arena *arena, const struct ce_versions *releases,
                                struct ce_version wanted);

/* A system that NVIDIA builds toolkits for. */
struct ce_platform {
    const char *name;   /* as in NVIDIA's manifests */
    const char *target; /* the folder of headers and libraries, or NULL if it cannot be installed */
    bool windows;
};

/* Finds a platform by its name in any letter case. A NULL name means this machine's. */
bool ce_platform_find(const char *name, const struct ce_platform **platform, struct ce_error *err);
const struct ce_platform *ce_platform_native(void);
/* Returns one of the known platforms, or NULL past the last. */
const struct ce_platform *ce_platform_at(size_t index);

#endif
