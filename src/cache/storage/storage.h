/* Storage: where packs and entries are kept, as named objects that appear whole or not at all.
 *
 * An object's name is a folder, "/", and then lower-case letters, digits and "-._". Any thread may
 * call the operations. remote.h lists the kinds of storage that machines can share. */
#ifndef CUDAENV_CACHE_STORAGE_STORAGE_H
#define CUDAENV_CACHE_STORAGE_STORAGE_H

#include "cudaenv/base/context.h"

#include <stdatomic.h>

/* The folders of a cache, which cudaenv-cache(5) describes. */
#define CE_PACKS "packs"
#define CE_ENTRIES "entries"
#define CE_USES "uses"
#define CE_MARKS "marks"
#define CE_INDEX "index"
#define CE_LOCATIONS "locations"
#define CE_RESULTS "results"
#define CE_DRAFTS "drafts"
#define CE_LISTING_FILES "rosters"
#define CE_LOCKS "locks"
#define CE_DRAFT_PREFIX "cudaenv-"
/* The size that reads a whole object, since none is larger. */
#define CE_WHOLE (1 * CE_GIB)
/* An entry's name starts with at most this many characters of its full name. */
#define CE_NAME_PREFIX_LIMIT 200

/* An object as a listing shows it. */
struct ce_object {
    const char *name; /* without its folder */
    uint64_t size;
    int64_t modified; /* nanoseconds since 1970 */
    uint32_t mode;    /* 0 where objects have none */
};

struct ce_objects {
    CE_VECTOR(struct ce_object);
};

/* A comparison for CE_SORT. */
int ce_object_compare_newest_first(const void *a, const void *b);

struct ce_upload {
    const char *name;
    const void *bytes;
    uint64_t size;
    bool only_new;    /* a taken name is CE_EXISTS, as far as the storage can tell */
    bool commits;     /* it refers to objects written before, which must be durable first */
    bool unlisted;    /* it is only ever read by name, so listing files need not have it */
    bool harmless;    /* it tells nothing of any file, so the local cache need not guard it */
    int64_t modified; /* the time that a folder gives the object; 0 means now */
    uint32_t mode;    /* the mode that a folder gives it; 0 means the usual one */

    /* Only a storage that has `reserve` reads these, from the upload that commits. Both are
     * optional. */
    const struct ce_strings *references; /* the names of all objects that the entry needs */
    const char *full_name; /* the escaped key, which the name cuts at CE_NAME_PREFIX_LIMIT */
};

struct ce_storage {
    /* Appends up to `size` bytes from `offset` on; fewer mean that the object ends. An absent
     * object is CE_NOT_FOUND. */
    bool (*read)(struct ce_storage *storage, const char *name, uint64_t offset, uint64_t size,
                 struct ce_buf *bytes, struct ce_error *err);
    /* Creates or replaces an object. A failure leaves the old one, or none. */
    bool (*write)(struct ce_storage *storage, const struct ce_upload *upload, struct ce_error *err);
    /* Appends, in no order, the objects of a folder whose names start with `prefix` and are of our
     * form; see ce_object_name_is_ours. */
    bool (*list)(struct ce_storage *storage, const char *folder, const char *prefix,
                 struct ce_objects *objects, struct ce_error *err);
    /* Removing an absent object succeeds. */
    bool (*remove)(struct ce_storage *storage, const char *name, struct ce_error *err);
    /* May be NULL. Callers use ce_storage_remove_many. */
    bool (*remove_many)(struct ce_storage *storage, const struct ce_strings *names,
                        struct ce_error *err);
    /* Finishes pending work and frees what the arena does not own. It may be NULL. */
    void (*close)(struct ce_storage *storage);

    /* The rest says how a storage differs from a plain bucket of objects, and may be zeroed. */

    /* It gives an object the time that its upload names, and `only_new` holds against other
     * writers. */
    bool keeps_times;
    /* It may hold copies of packs that have holes. */
    bool is_local;
    /* An entry is listed, read and removed together with its packs, which never show apart. So no
     * gc can take a pack from under it. Reading an entry counts as its use. */
    bool packs_go_with_entries;
    /* It takes no marks, hints or results, and reading one is CE_NOT_FOUND. */
    bool keeps_only_entries;
    /* A job that may save cannot be expected to have the right to list and remove. */
    bool restricts_removal;
    /* A save builds on no entry that takes fewer bytes than this. */
    uint64_t least_base_size;

    /* Announces the entry of this name, before its packs are written. With `only_new`, a taken name
     * is CE_EXISTS. */
    bool (*reserve)(struct ce_storage *storage, const char *name, bool only_new,
                    struct ce_error *err);
    /* Stands in for `list` in a restore. It appends the newest entry whose full name starts with
     * `prefix`, if there is one. Past CE_NAME_PREFIX_LIMIT the match may be wrong, so the caller
     * checks the entry's key. */
    bool (*newest)(struct ce_storage *storage, const char *prefix, struct ce_objects *objects,
                   struct ce_error *err);
    /* Tells whether a new entry may refer to this object, which belongs to an entry that was read
     * before. Reading the new entry is CE_INTEGRITY once the object has been evicted. */
    bool (*can_reuse)(struct ce_storage *storage, const char *name);
    /* A write that fails sets this when the server has dropped the upload. A save that starts again
     * at `reserve`, which clears it, may then succeed. */
    atomic_bool reservation_expired;
    /* A request that fails sets this when the server has refused the login itself. Any other read
     * that is CE_DENIED may be of an absent object: S3 answers so to those who may not list. */
    atomic_bool refuses_login;
};

/* Removes the objects, in no order, with as few requests as the storage allows. After a failure any
 * of them may be left. */
bool ce_storage_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                            struct ce_error *err);
/* The same with one `remove` for each object, several at a time. */
bool ce_storage_remove_each(struct ce_storage *storage, const struct ce_strings *names,
                            struct ce_error *err);

/* Tells cudaenv's objects from the user's files. The local cache or a remote may be any folder or
 * bucket, whose own folders may have the names of ours. */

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
