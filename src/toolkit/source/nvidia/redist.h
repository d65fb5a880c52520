/* NVIDIA's redistrib_<release>.json: getting a trustworthy copy, and reading it. */
#ifndef CUDAENV_TOOLKIT_SOURCE_NVIDIA_REDIST_H
#define CUDAENV_TOOLKIT_SOURCE_NVIDIA_REDIST_H

#include "cudaenv/toolkit/source.h"

#define CE_NVIDIA "nvidia"

/* The folder of the manifests of "cuda" or of a companion, at CUDAENV_MIRROR or at NVIDIA. */
bool ce_redist_folder(struct ce_arena *arena, const char *product, const char **folder,
                      struct ce_error *err);
/* The newest release that matches, from the catalog and, where that may be behind, the server. */
bool ce_redist_resolve(const struct ce_context *context, struct ce_version wanted,
                       struct ce_version *release, struct ce_error *err);
/* Appends the release's archives for the contents's platform. */
bool ce_redist_load(const struct ce_context *context, struct ce_release_contents *contents,
                    struct ce_error *err);
/* The same from another product's manifest. `pin` is its digest, or NULL when that is unknown. */
bool ce_redist_load_product(const struct ce_context *context, const char *product,
                            const char *label, const struct ce_digest *pin,
                            struct ce_release_contents *contents, struct ce_error *err);
/* Adds the labels that the product's index names, past the oldest that is there already. */
void ce_redist_add_published(const struct ce_context *context, const char *product,
                             struct ce_versions *releases);
bool ce_redist_find_companion(const struct ce_context *context, const char *component,
                              const char *version, struct ce_release_contents *contents,
                              struct ce_error *err);
/* `name` stands for the manifest in messages. */
bool ce_redist_parse(struct ce_arena *arena, const struct ce_buf *manifest, const char *name,
                     bool of_cuda, struct ce_release_contents *contents, struct ce_error *err);

#endif
