/* The component store: each archive unpacked once, read-only, under its digest. */
#ifndef CUDAENV_TOOLKIT_STORE_H
#define CUDAENV_TOOLKIT_STORE_H

#include "cudaenv/toolkit/archive.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/listing.h"

/* What a stored component's folder holds. */
#define CE_STORE_FILES "files"
#define CE_STORE_LISTING "listing"

const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive);
const char *ce_store_path(const struct ce_context *context, const char *key);
/* Whether the store has the archive's files and they pass the check. */
bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check);
/* The same for a folder that is on its way there. */
bool ce_store_folder_is_sound(const char *folder, enum ce_check check);
/* The archives that the store has no folder for. */
struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives);
/* Takes out the components that their installer turned out not to have. */
void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives);

#endif
