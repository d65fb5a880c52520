/* Getting one whole archive as a file, for the uses that cannot work on a stream. */
#ifndef CUDAENV_TOOLKIT_SOURCE_FETCH_H
#define CUDAENV_TOOLKIT_SOURCE_FETCH_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/archive.h"

/* Checks that a local file has the archive's size and digest. Any other is CE_INTEGRITY. */
bool ce_archive_check_file(const struct ce_archive *archive, const char *path,
                           struct ce_error *err);
/* Sets `path` to a checked copy of a located archive. A local archive is its own copy. A remote one
 * is downloaded into the context's home, and the caller removes it from there. */
bool ce_archive_fetch(const struct ce_context *context, const struct ce_archive *archive,
                      const char **path, struct ce_error *err);

#endif
