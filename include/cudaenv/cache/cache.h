/* The build cache keeps trees of files under keys. cudaenv-cache(5) describes its formats. */
#ifndef CUDAENV_CACHE_CACHE_H
#define CUDAENV_CACHE_CACHE_H

#include "cudaenv/base/context.h"

#define CE_KEY_LIMIT 512
/* The names and values of an entry's labels take at most this many bytes together. */
#define CE_LABELS_LIMIT 4096

/* A key has 1 to CE_KEY_LIMIT bytes and no control characters, so it prints as one line. */
bool ce_entry_key_is_valid(const char *key);

/* An open cache of entries. It is the local cache, or a remote of which that keeps copies. */
struct ce_cache;

/* Gives the absolute path of the local cache, which may not exist yet. */
bool ce_cache_folder(const struct ce_context *context, const char **folder, struct ce_error *err);
/* Creates and opens a new file there, which is as private as the cache's own. */
struct ce_file;
bool ce_cache_create_file(const char *folder, const char *path, struct ce_file *file,
                          struct ce_error *err);
/* Opens the remote at an address, or with NULL the local cache, without using the network. Under
 * --offline, a remote that needs the network gives way to the local cache. */
bool ce_cache_open(const struct ce_context *context, const char *remote, bool read_only,
                   struct ce_cache **cache, struct ce_error *err);
/* Takes NULL. */
void ce_cache_close(struct ce_cache *cache);
bool ce_cache_is_remote(const struct ce_cache *cache);

struct ce_lock;
/* Makes the processes of this machine that would build one key take turns. The caller releases the
 * lock with ce_lock_release. */
bool ce_cache_lock_key(struct ce_cache *cache, const char *key, struct ce_lock *lock,
                       struct ce_error *err);

/* A named value that an entry carries. A value that was read from a cache is followed by a NUL. */
struct ce_attribute {
    const char *name;
    const void *value;
    size_t size;
};

struct ce_attributes {
    CE_VECTOR(struct ce_attribute);
};

/* Returns NULL when no attribute has this name. */
const struct ce_attribute *ce_attribute_find(const struct ce_attributes *attributes,
                                             const char *name);

/* What the header of an entry says. Times are nanoseconds since 1970. */
struct ce_entry_info {
    const char *key;
    int64_t created;
    int64_t used;
    uint64_t files;
    uint64_t bytes;
    uint64_t stored; /* the compressed bytes that it needs, shared ones included */
    /* Labels are the attributes that are small enough for the header. ce_cache_list omits them. */
    struct ce_attributes labels;
    /* This says why the entry cannot be read, or is NULL. With a problem, `key` may be cut short.
     */
    const char *problem;
    bool untrusted; /* Verification sets this where the problem is the entry's signature. */
};

struct ce_entry_infos {
    CE_VECTOR(struct ce_entry_info);
};

/* Gives the entries whose keys start with `prefix`, newest first. */
bool ce_cache_list(struct ce_cache *cache, const char *prefix, struct ce_entry_infos *entries,
                   struct ce_error *err);
/* Fails with CE_NOT_FOUND when the key has no entry. The entry's packs stay until the next gc. */
bool ce_cache_remove(struct ce_cache *cache, const char *key, struct ce_error *err);

struct ce_entry_file {
    const char *path;
    const char *type; /* folder, file, symlink or hardlink */
    const char *target;
    uint32_t mode;
    uint64_t size;
};

struct ce_entry_details {
    struct ce_entry_info entry;
    const char *signer; /* the public key of a valid signature, or NULL */
    struct ce_strings paths;
    size_t inputs;
    struct {
        CE_VECTOR(struct ce_entry_file);
    } files;
};

/* Describes an entry, whether or not a trusted key has signed it. */
bool ce_cache_show(struct ce_cache *cache, const char *key, struct ce_entry_details *shown,
                   struct ce_error *err);
/* Checks every byte of one entry, or with NULL of all entries, and sets each one's `problem`. */
bool ce_cache_verify(struct ce_cache *cache, const char *key, struct ce_entry_infos *entries,
                     struct ce_error *err);

/* Writes a new signing key to a file that only its owner can read, and gives its public key. It
 * never overwrites a file. */
bool ce_cache_generate_key(struct ce_arena *arena, const char *path, const char **public_key,
                           struct ce_error *err);

#endif
