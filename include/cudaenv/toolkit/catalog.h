/* The catalog: facts about releases, drivers and GPUs, built in from manifests/. */
#ifndef CUDAENV_TOOLKIT_CATALOG_H
#define CUDAENV_TOOLKIT_CATALOG_H

#include "cudaenv/toolkit/archive.h"

/* Returns the releases whose manifest at NVIDIA has a pinned digest. */
struct ce_versions ce_catalog_releases(struct ce_arena *arena);
/* Returns false for a release that the catalog does not know. */
bool ce_catalog_manifest_digest(struct ce_arena *arena, struct ce_version release,
                                struct ce_digest *digest);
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

#endif
