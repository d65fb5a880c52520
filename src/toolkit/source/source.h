/* The table of sources, and what all of them share. */
#ifndef CUDAENV_TOOLKIT_SOURCE_SOURCE_PRIVATE_H
#define CUDAENV_TOOLKIT_SOURCE_SOURCE_PRIVATE_H

#include "cudaenv/net/download.h"
#include "cudaenv/toolkit/source/source.h"

/* NVIDIA's archives and installers are named relative to this folder of its server or a mirror. */
#define CE_REDIST_FOLDER "cuda/redist"

extern const struct ce_source ce_source_installer, ce_source_nvidia, ce_source_conda,
    ce_source_pypi;

/* Returns a row of the table, or NULL past the last. */
const struct ce_source *ce_source_at(size_t index);
/* Returns false for an archive that need not be downloaded, given its `subset` and
 * `without_static`. */
bool ce_source_archive_is_needed(const struct ce_archive *archive);
bool ce_source_carries(const struct ce_source *source, const char *companion);

/* Returns the sources that users can choose by name, in their default order. */
struct ce_sources ce_sources_all(struct ce_arena *arena);

/* Returns the releases that the catalog lists for any of these sources. */
struct ce_versions ce_sources_releases(struct ce_arena *arena, const struct ce_sources *sources,
                                       const struct ce_platform *platform);

/* Returns the first source whose catalog has a matching release, or NULL. */
const struct ce_source *ce_source_with_release(struct ce_arena *arena, struct ce_version wanted,
                                               const struct ce_platform *platform);

/* What the sources share in choosing a version of a companion library, such as cuDNN. */

/* Tells whether `version` is `wanted` or starts with its numbers. An empty `wanted` matches all. */
bool ce_companion_matches(const char *wanted, const char *version);
/* Takes versions of a companion, oldest first. Returns those that suit the release, best first. */
struct ce_strings ce_companion_rank(struct ce_arena *arena, const char *component,
                                    struct ce_version release, const struct ce_strings *versions);
/* Fails with CE_NOT_FOUND, and names the `others` versions that would suit the release. */
bool ce_companion_fail_missing(struct ce_arena *arena, const char *component, const char *version,
                               const struct ce_release_contents *contents,
                               const struct ce_strings *others, struct ce_error *err);

/* Getting one whole archive as a file, for the uses that cannot work on a stream. */

/* Returns the download of a located archive, not yet opened. */
struct ce_download ce_archive_download(const struct ce_archive *archive);
/* Checks that a local file has the archive's size and digest. Any other is CE_INTEGRITY. */
bool ce_archive_check_file(const struct ce_archive *archive, const char *path,
                           struct ce_error *err);
/* Sets `path` to a checked copy of a located archive. A local archive is its own copy. A remote one
 * is downloaded into the context's home, and the caller removes it from there. */
bool ce_archive_fetch(const struct ce_context *context, const struct ce_archive *archive,
                      const char **path, struct ce_error *err);

#endif
