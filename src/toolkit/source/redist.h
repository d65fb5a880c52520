/* NVIDIA's manifests, redistrib_<label>.json: getting a trustworthy copy, and reading it.
 *
 * A "product" is a folder of NVIDIA's server, such as "cuda" or "cudnn". A "label" is the version
 * in a manifest's name. */
#ifndef CUDAENV_TOOLKIT_SOURCE_REDIST_H
#define CUDAENV_TOOLKIT_SOURCE_REDIST_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

#define CE_NVIDIA "nvidia"

/* This is the `locate` of the source. */
bool ce_redist_locate(const struct ce_context *context, struct ce_archives *archives,
                      const char *scratch, struct ce_error *err);
/* Finds the newest release that matches. It asks the server only if the catalog may be behind. */
bool ce_redist_resolve(const struct ce_context *context, struct ce_version wanted,
                       struct ce_version *release, struct ce_error *err);
/* Appends the archives of the release and the platform that `contents` names. */
bool ce_redist_load(const struct ce_context *context, struct ce_release_contents *contents,
                    struct ce_error *err);
/* Does the same from any product's manifest. `pin` is its digest, or NULL when that is unknown. */
bool ce_redist_load_product(const struct ce_context *context, const char *product,
                            const char *label, const struct ce_digest *pin,
                            struct ce_release_contents *contents, struct ce_error *err);
/* Writes a checked copy of a manifest to its place in a mirror. */
bool ce_redist_copy(const struct ce_context *context, const char *product, const char *label,
                    const struct ce_digest *pin, const char *mirror, struct ce_error *err);

/* Adds the labels from the product's index page that are newer than the oldest of `releases`. A
 * server without such a page adds none. */
void ce_redist_add_published(const struct ce_context *context, const char *product,
                             struct ce_versions *releases);

/* Appends the manifest's archives for the platform of `contents`. `name` stands for the manifest in
 * messages. With `of_cuda`, the manifest must be that of the release and must list nvcc. */
bool ce_redist_parse(struct ce_arena *arena, const struct ce_buf *manifest, const char *name,
                     bool of_cuda, struct ce_release_contents *contents, struct ce_error *err);

#endif
