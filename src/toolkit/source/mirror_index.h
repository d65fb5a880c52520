/* cudaenv-mirror.json, which marks a folder that "cudaenv mirror" has filled and lists its
 * toolkits.
 *
 * Without that file, CUDAENV_MIRROR is a copy of NVIDIA's server and serves no other source. The
 * index only says where to look: digests come from the catalog or a lock file, never from it. */
#ifndef CUDAENV_TOOLKIT_SOURCE_MIRROR_INDEX_H
#define CUDAENV_TOOLKIT_SOURCE_MIRROR_INDEX_H

#include "cudaenv/toolkit/source/source.h"

struct ce_mirrored_release {
    const char *source;
    const char *platform;
    struct ce_version release;
};

struct ce_mirror_index {
    CE_VECTOR(struct ce_mirrored_release);
};

bool ce_mirror_index_parse(struct ce_arena *arena, const struct ce_buf *text, const char *name,
                           struct ce_mirror_index *index, struct ce_error *err);
/* Adds a release to the index in a local folder, which is created if need be. */
bool ce_mirror_index_add(struct ce_arena *arena, const char *folder,
                         const struct ce_release_contents *contents, struct ce_error *err);

/* The rest are about CUDAENV_MIRROR. They read its index once, and belong on the main thread. */

/* Sets `root` to the mirror's address, or to NULL when no mirror with an index can be reached. */
bool ce_mirror_find(const struct ce_context *context, const char **root, struct ce_error *err);
/* Sets `wanted` to the newest match that such a mirror has from any of the sources, if it has one.
 */
bool ce_mirror_newest(const struct ce_context *context, const struct ce_sources *sources,
                      const struct ce_platform *platform, struct ce_version *wanted,
                      struct ce_error *err);
/* With such a mirror, narrows `wanted` to the newest matching release that it has from the source
 * and for the platform of `contents`, or fails with CE_NOT_FOUND. Without one, it does nothing. */
bool ce_mirror_narrow(const struct ce_context *context, const struct ce_release_contents *contents,
                      struct ce_version *wanted, struct ce_error *err);
/* Sets the addresses of archives in the mirror at `root`. With `must_exist`, a file that a local
 * mirror lacks is CE_NOT_FOUND. */
bool ce_mirror_locate(struct ce_arena *arena, const char *root, struct ce_archives *archives,
                      bool must_exist, struct ce_error *err);
/* Returns the path of an archive below a mirror's root. */
const char *ce_mirror_path(struct ce_arena *arena, const struct ce_archive *archive);

#endif
