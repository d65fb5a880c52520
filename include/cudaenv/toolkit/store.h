/* The component store holds each archive once, unpacked, in a folder that is named by its digest.
 *
 * The first tree that needs a stored file gets a hard link to it, so an edit of that tree reaches
 * the store. Each archive therefore has a stamp, which is touched when its files are known to be
 * sound. A file whose inode has changed since then is read before another tree gets it. */
#ifndef CUDAENV_TOOLKIT_STORE_H
#define CUDAENV_TOOLKIT_STORE_H

#include "cudaenv/toolkit/archive.h"
#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/listing.h"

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
/* Tells whether ce_store_find finds a folder, and all of its files pass the check.
 * CE_CHECK_METADATA passes only the files that the stamp covers unread. */
bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check);
/* Checks any folder that has the store's two names, by sizes and times. */
bool ce_store_folder_is_sound(const char *folder);
/* Stamps archives that this session has written or checked. The stamps also cover the links that it
 * makes and removes until it ends. */
void ce_store_stamp(const struct ce_context *context, struct ce_home_session *session,
                    const struct ce_archives *archives, bool flushed);
/* Keeps the stamps of unchanged archives valid through the removal of a tree, which
 * changes the inodes of linked files. */
void ce_store_keep_stamps(const struct ce_context *context, struct ce_home_session *session,
                          const struct ce_archives *archives);
/* Returns the archives for which ce_store_find finds nothing. */
struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives);
/* Removes from `archives` the components that their installer turned out not to have. */
void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives);

/* Returns the word for a subset in keys, records and lock files. It is "" for all files. */
const char *ce_subset_name(enum ce_subset subset);
bool ce_subset_parse(const char *name, enum ce_subset *subset);

#endif
