/* Entries as ordinary archives, for people and machines without the cache. */
#ifndef CUDAENV_CACHE_ARCHIVE_H
#define CUDAENV_CACHE_ARCHIVE_H

#include "cudaenv/cache/save.h"

/* The format follows the name: .tar.zst, .tar.gz, .zip or .7z. The file appears whole or not at
 * all. */
bool ce_cache_export(struct ce_cache *cache, const char *key, const char *path,
                     struct ce_entry_info *entry, struct ce_error *err);

/* Saves the members of a tar, zip or 7z file as an entry. The request's paths say where they came
 * from, as those of a save would; without any, the members belong in the working directory. */
bool ce_cache_import(struct ce_cache *cache, const char *path,
                     const struct ce_save_request *request, struct ce_save_result *result,
                     struct ce_error *err);

#endif
