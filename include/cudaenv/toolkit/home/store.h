/* The store is the part of the home that holds each archive once, unpacked, in a folder that is
 * named by its digest.
 *
 * The first tree that needs a stored file gets a hard link to it, so an edit of that tree reaches
 * the store. Each archive therefore has a stamp, which is touched when its files are known to be
 * sound. A file whose inode has changed since then is read before another tree gets it. */
#ifndef CUDAENV_TOOLKIT_HOME_STORE_H
#define CUDAENV_TOOLKIT_HOME_STORE_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/catalog/archive.h"

enum ce_check {
    /* A file with the listed size and time passes unread, which is enough to notice an edit. */
    CE_CHECK_METADATA,
    CE_CHECK_CONTENT,
};

/* Tells whether a home stores the archive, and all of its files pass the check.
 * CE_CHECK_METADATA passes only the files that the stamp covers unread. */
bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check);

/* Returns the archives that no home stores. */
struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives);

#endif
