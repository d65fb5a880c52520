/* Unpacks an archive of unknown origin into a private folder. */
#ifndef CUDAENV_CACHE_ARCHIVE_UNPACK_H
#define CUDAENV_CACHE_ARCHIVE_UNPACK_H

#include "cudaenv/core/memory.h"

/* `folder` is empty, and its path has no links. It fails for a damaged archive, for a name that is
 * absolute, has ".." or leads through a link, and for a name that comes twice. `members` are the
 * relative names that the archive lists, in its order. */
bool ce_archive_unpack(struct ce_arena *arena, const char *path, const char *folder,
                       struct ce_strings *members, struct ce_error *err);

#endif
