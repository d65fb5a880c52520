/* Tells cudaenv's objects from the user's files. A store or a remote may be any folder or bucket,
 * whose own folders may have the names of ours. */
#ifndef CUDAENV_CACHE_STORAGE_OWNERSHIP_H
#define CUDAENV_CACHE_STORAGE_OWNERSHIP_H

#include "storage.h"

/* Tells whether cudaenv gives names of this form to the objects of this folder. Listings show no
 * other names, so nothing else is ever read, counted or removed. */
bool ce_object_name_is_ours(const char *folder, const char *name);
/* Tells whether these first bytes of a file are those of one of our formats. */
bool ce_object_has_our_magic(const struct ce_buf *start);
/* Sets `ours` if a listed object may be removed. Other programs name files by a bare digest too, so
 * for such a name this reads the start of the object. */
bool ce_object_check_owner(struct ce_storage *storage, const char *folder,
                           const struct ce_object *object, bool *ours, struct ce_error *err);

#endif
