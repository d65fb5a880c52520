/* Where packs and entries are kept: named objects that appear whole or not at all.
 *
 * A name is a folder, "/" and lower-case letters, digits and "-._". Any thread may call these. */
#ifndef CUDAENV_CACHE_STORAGE_STORAGE_H
#define CUDAENV_CACHE_STORAGE_STORAGE_H

#include "cudaenv/base/context.h"

#define CE_PACKS "packs"
#define CE_ENTRIES "entries"
#define CE_USES "uses"
#define CE_MARKS "marks"
#define CE_DRAFTS "drafts"
#define CE_LISTING_FILES "rosters"
/* As a size to read: no object is larger. */
#define CE_WHOLE (1 * CE_GIB)

struct ce_object {
    const char *name; /* without its folder */
    uint64_t size;
    int64_t modified;
    uint64_t stamp; /* changes with any write to the object; 0 where there is no such thing */
};

struct ce_objects {
    CE_VECTOR(struct ce_object);
};

/* Whether this, without a folder, could be the name of one of our objects. */
bool ce_is_object_name(const char *name);
int ce_newest_object_first(const void *a, const void *b);

struct ce_upload {
    const char *name;
    const void *bytes;
    const char *file; /* in place of `bytes`; the local store moves it */
    uint64_t size;
    bool only_new;    /* CE_EXISTS when the name is taken, as far as the storage can tell */
    bool commits;     /* it refers to objects written before, which must be safe first */
    int64_t modified; /* for the local store; 0 is now */
};

struct ce_storage {
    /* Appends up to `size` bytes; fewer mean that the object ends. CE_NOT_FOUND when it is absent.
     */
    bool (*read)(struct ce_storage *storage, const char *name, uint64_t offset, uint64_t size,
                 struct ce_buf *bytes, struct ce_error *err);
    bool (*write)(struct ce_storage *storage, const struct ce_upload *upload, struct ce_error *err);
    /* Appends the objects of a folder whose names start with `prefix`. */
    bool (*list)(struct ce_storage *storage, const char *folder, const char *prefix,
                 struct ce_objects *objects, struct ce_error *err);
    /* Absent is fine. */
    bool (*remove)(struct ce_storage *storage, const char *name, struct ce_error *err);
    /* Optional. */
    void (*close)(struct ce_storage *storage);

    /* Only a storage of bundles has these two. There each entry has packs of its own, which are not
     * listed, and there are no marks. */

    /* Comes before the packs of the entry of this name. With `only_new`, CE_EXISTS if it is taken.
     */
    bool (*reserve)(struct ce_storage *storage, const char *name, bool only_new,
                    struct ce_error *err);
    /* Appends the newest entry whose name starts with `prefix`, if there is one. */
    bool (*newest)(struct ce_storage *storage, const char *prefix, struct ce_objects *objects,
                   struct ce_error *err);
};

/* `shared` is for a folder that other machines use: files are copied there, not moved. */
struct ce_storage *ce_folder_storage(const struct ce_context *context, const char *folder,
                                     bool shared);

#endif
