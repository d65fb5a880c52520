/* What the sources share in choosing a version of a companion library, such as cuDNN. */
#ifndef CUDAENV_TOOLKIT_SOURCE_COMPANION_VERSION_H
#define CUDAENV_TOOLKIT_SOURCE_COMPANION_VERSION_H

#include "cudaenv/toolkit/archive.h"

/* Tells whether `version` is `wanted` or starts with its numbers. An empty `wanted` matches all. */
bool ce_companion_matches(const char *wanted, const char *version);
/* Takes versions of a companion, oldest first. Returns those that suit the release, best first. */
struct ce_strings ce_companion_rank(struct ce_arena *arena, const char *component,
                                    struct ce_version release, const struct ce_strings *versions);
/* Fails with CE_NOT_FOUND, and names the `others` versions that would suit the release. */
bool ce_companion_fail_missing(struct ce_arena *arena, const char *component, const char *version,
                               const struct ce_release_contents *contents,
                               const struct ce_strings *others, struct ce_error *err);

#endif
