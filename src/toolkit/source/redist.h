/* NVIDIA's redistrib_<release>.json: getting a trustworthy copy, and reading it. */
#ifndef CUDAENV_TOOLKIT_SOURCE_REDIST_H
#define CUDAENV_TOOLKIT_SOURCE_REDIST_H

#include "cudaenv/source.h"

/* The folder of the manifests, at CUDAENV_MIRROR or at NVIDIA. */
bool ce_redist_folder(struct ce_arena *arena, const char **folder, struct ce_error *err);
/* The newest release that matches, from the catalog and, where that may be behind, the server. */
bool ce_redist_resolve(const struct ce_context *context, struct ce_version wanted,
                       struct ce_version *release, struct ce_error *err);
/* Appends the release's archives for the offer's platform. */
bool ce_redist_load(const struct ce_context *context, struct ce_offer *offer, struct ce_error *err);
/* `name` stands for the manifest in messages. */
bool ce_redist_parse(struct ce_arena *arena, const struct ce_buf *manifest, const char *name,
                     struct ce_offer *offer, struct ce_error *err);

#endif
