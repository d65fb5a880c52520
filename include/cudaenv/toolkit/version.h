/* CUDA versions, whole or partial. */
#ifndef CUDAENV_TOOLKIT_VERSION_H
#define CUDAENV_TOOLKIT_VERSION_H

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
/* Tells whether `release` starts with the parts of `wanted`. */
bool ce_version_matches(struct ce_version wanted, struct ce_version release);

/* Returns the first three numbers of a component's version, such as 9.10.2 of "9.10.2.21". */
struct ce_version ce_version_prefix(const char *text);

/* Keeps the list sorted, oldest first, and free of repeats. */
void ce_versions_add(struct ce_arena *arena, struct ce_versions *releases,
                     struct ce_version release);
/* Finds the newest release that matches. Returns false when none does. */
bool ce_versions_newest(const struct ce_versions *releases, struct ce_version wanted,
                        struct ce_version *found);
/* Returns the releases on either side of `wanted`, as "12.6.3 or 12.8.0". */
const char *ce_versions_nearest(struct ce_arena *arena, const struct ce_versions *releases,
                                struct ce_version wanted);

#endif
