/* The fourth step of a restore: it creates the new folders, files and links in the stages. */
#ifndef CUDAENV_CACHE_RESTORE_WRITE_FILES_H
#define CUDAENV_CACHE_RESTORE_WRITE_FILES_H

#include "stage.h"

/* Creates each node that has a path in `staged`, and fills in the rest of `staged`. Files and links
 * get their modes and times; folders do not yet. Damage in the cache is CE_INTEGRITY. */
bool ce_restore_write_files(struct ce_cache *cache, const struct ce_entry *entry,
                            const struct ce_diff *diff, struct ce_staged *staged,
                            struct ce_error *err);

#endif
