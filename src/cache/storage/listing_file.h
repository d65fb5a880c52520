/* Listing files: for each folder of a storage, one object that names the objects in it.
 *
 * They are the listing where a server gives none, and they let a static web server serve a cache
 * that was written elsewhere. */
#ifndef CUDAENV_CACHE_STORAGE_LISTING_FILE_H
#define CUDAENV_CACHE_STORAGE_LISTING_FILE_H

#include "storage.h"

/* Returns a storage that passes everything on to `inner` and updates the listing files when it is
 * closed. It lists from them when the `list` of `inner` fails with CE_UNSUPPORTED or CE_NOT_FOUND.
 */
struct ce_storage *ce_storage_with_listing_files(const struct ce_context *context,
                                                 struct ce_storage *inner);

#endif
