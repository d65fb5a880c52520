/* The files that hold one version: a project's pin, and the user's default. */
#ifndef CUDAENV_TOOLKIT_VERSION_FILE_H
#define CUDAENV_TOOLKIT_VERSION_FILE_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/version.h"

#define CE_PIN_FILE ".cuda-version"
#define CE_DEFAULT_FILE "default"

/* A version file is data: one version, with any blank lines and "#" comments around it. */
bool ce_version_file_read(struct ce_arena *arena, const char *path, struct ce_version *version,
                          struct ce_error *err);
/* Replaces the version in one step, and keeps the comments. A file that cannot be read, or has
 * several versions, is an error. */
bool ce_version_file_write(struct ce_arena *arena, const char *path, struct ce_version version,
                           struct ce_error *err);

/* Returns the version file that holds the user's default. */
const char *ce_default_path(const struct ce_context *context);
/* Fails if a file that holds something else has that name. */
bool ce_default_set(const struct ce_context *context, struct ce_version version,
                    struct ce_error *err);
bool ce_default_set_if_none(const struct ce_context *context, struct ce_version release,
                            struct ce_error *err);
/* Forgets a default that no installed toolkit matches. */
bool ce_default_drop_if_stale(const struct ce_context *context, struct ce_error *err);

#endif
