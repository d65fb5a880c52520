/* The component store holds each archive once, unpacked, in a folder that is named by its digest.
 * A toolkit's files are hard links to those in the store. */
#ifndef CUDAENV_TOOLKIT_STORE_H
#define CUDAENV_TOOLKIT_STORE_H

#include "cudaenv/toolkit/archive.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/listing.h"

/* The two names in the folder of a stored archive. */
#define CE_STORE_FILES "files"
#define CE_STORE_LISTING "listing"

/* Returns the name of the archive's folder. It also says which of the files are kept. */
const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive);
/* Returns that folder in the user's own home. */
const char *ce_store_path(const struct ce_context *context, const char *key);
/* Tells whether the archive's `subset` and `without_static` keep the file at this path of the
 * standard layout. */
bool ce_store_keeps(const struct ce_archive *archive, const char *path);

/* Returns the folder that has the archive's files, or NULL. It may be in a shared home, and it may
 * hold more of the archive than ce_store_keeps asks for. */
const char *ce_store_find(const struct ce_context *context, const struct ce_archive *archive);
/* Tells whether ce_store_find finds a folder, and all of its files pass the check. */
bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check);
/* Makes the same check of any folder that has the store's two names. */
bool ce_store_folder_is_sound(const char *folder, enum ce_check check);
/* Returns the archives for which ce_store_find finds nothing. */
struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives);
/* Removes from `archives` the components that their installer turned out not to have. */
void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives);

/* Returns the word for a subset in keys, records and lock files. It is "" for all files. */
const char *ce_subset_name(enum ce_subset subset);
bool ce_subset_parse(const char *name, enum ce_subset *subset);

#endif
