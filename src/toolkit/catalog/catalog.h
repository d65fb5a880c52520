/* The catalog's tables, and the digests that it pins. */
#ifndef CUDAENV_TOOLKIT_CATALOG_CATALOG_PRIVATE_H
#define CUDAENV_TOOLKIT_CATALOG_CATALOG_PRIVATE_H

#include "cudaenv/toolkit/catalog/catalog.h"

struct ce_table {
    CE_VECTOR(struct ce_strings);
};

/* Returns the rows of a tab-separated file in manifests/. Lines that start with "#" are left out,
 * and a field that is "-" reads as "". */
struct ce_table ce_embedded_table(struct ce_arena *arena, const char *name);

/* Returns the releases whose manifest at NVIDIA has a pinned digest. */
struct ce_versions ce_catalog_releases(struct ce_arena *arena);
/* Returns false for a release that the catalog does not know. */
bool ce_catalog_manifest_digest(struct ce_arena *arena, struct ce_version release,
                                struct ce_digest *digest);

#endif
