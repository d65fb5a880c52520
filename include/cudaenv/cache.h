/* The build cache: trees of files, kept under keys. cudaenv-cache(5) gives the formats. */
#ifndef CUDAENV_CACHE_H
#define CUDAENV_CACHE_H

#include "cudaenv/context.h"

#define CE_KEY_LIMIT 512

/* One store of entries: the local one, or a remote, of which the local one keeps copies. */
struct ce_cache;

/* `remote` is an address, or NULL for the local store. Uses no network yet. Under --offline, a
 * remote that needs the network gives way to the local store. */
bool ce_cache_open(const struct ce_context *context, const char *remote, bool read_only,
                   struct ce_cache **cache, struct ce_error *err);
/* Takes NULL. */
void ce_cache_close(struct ce_cache *cache);
bool ce_cache_is_remote(const struct ce_cache *cache);

struct ce_entry_info {
    const char *key;
    int64_t created; /* nanoseconds since 1970 */
    int64_t used;
    uint64_t files;
    uint64_t bytes;
    uint64_t stored;     /* compressed, with what it shares with other entries */
    const char *problem; /* when it cannot be read; then `key` may be cut short */
};

struct ce_entry_infos {
    CE_VECTOR(struct ce_entry_info);
};

/* What to save or restore. Each string is one or more lines of patterns. */
struct ce_cache_paths {
    struct ce_strings paths;
    struct ce_strings inputs;
    const char *folder; /* in place of the working directory, or NULL */
    bool outside_links; /* allow links to outside the paths */
    bool passing;       /* the local store has no part in it, and keeps nothing of it */
};

struct ce_save_request {
    const char *key;
    struct ce_cache_paths where;
    bool replace;
    int level; /* zstd's; 0 for the default */
};

struct ce_saved {
    bool saved; /* false when a whole entry had the key already */
    struct ce_entry_info entry;
    uint64_t bytes_read;
    uint64_t bytes_added;
};

/* The entry appears whole or not at all. A damaged entry of that key is replaced. */
bool ce_cache_save(struct ce_cache *cache, const struct ce_save_request *request,
                   struct ce_saved *result, struct ce_error *err);

struct ce_restore_request {
    const char *key;
    struct ce_strings prefixes;
    struct ce_cache_paths where; /* without paths: anything in the working directory */
    bool lookup_only;
    bool clean;
};

struct ce_restored {
    struct ce_entry_info entry; /* without a key on a miss */
    bool exact;

    uint64_t files_written;
    uint64_t bytes_written;
    uint64_t removed;
    uint64_t inputs_changed;
};

/* Tries the key and then each prefix. A damaged entry is
 * passed over with a notice. A miss is no failure, and after a failure the target is as it was. */
bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restored *result, struct ce_error *err);

struct ce_lock;
/* Makes the processes of this machine that would build one key take turns. */
bool ce_cache_lock_key(struct ce_cache *cache, const char *key, struct ce_lock *lock,
                       struct ce_error *err);

/* The entries whose keys start with `prefix`, newest first. */
bool ce_cache_list(struct ce_cache *cache, const char *prefix, struct ce_entry_infos *entries,
                   struct ce_error *err);
/* CE_NOT_FOUND when there is none. Its packs stay until a gc. */
bool ce_cache_remove(struct ce_cache *cache, const char *key, struct ce_error *err);

struct ce_shown_file {
    const char *path;
    const char *type; /* folder, file, symlink or hardlink */
    const char *target;
    uint32_t mode;
    uint64_t size;
};

struct ce_shown {
    struct ce_entry_info entry;
    struct ce_strings paths;
    size_t inputs;
    struct {
        CE_VECTOR(struct ce_shown_file);
    } files;
};

bool ce_cache_show(struct ce_cache *cache, const char *key, struct ce_shown *shown,
                   struct ce_error *err);
/* Checks every byte of one entry, or with NULL of all, and sets each one's `problem`. */
bool ce_cache_verify(struct ce_cache *cache, const char *key, struct ce_entry_infos *entries,
                     struct ce_error *err);
/* The format follows the name: .tar.zst, .tar.gz, .zip or .7z. */
bool ce_cache_export(struct ce_cache *cache, const char *key, const char *path,
                     struct ce_entry_info *entry, struct ce_error *err);

struct ce_cache_limits {
    uint64_t size;        /* UINT64_MAX for none */
    uint64_t age_seconds; /* since the last use; UINT64_MAX for none */
    const char *spared;   /* a key that stays in any case, or NULL */
};

struct ce_cache_swept {
    size_t entries_removed;
    size_t entries_kept;
    uint64_t bytes_freed;
    uint64_t bytes_kept;
};

/* The local store's limit from CUDAENV_CACHE_MAX_SIZE; a remote has none. */
uint64_t ce_cache_size_limit(const struct ce_cache *cache);
/* Removes damaged and least recently used entries, and the packs that no entry needs. */
bool ce_cache_gc(struct ce_cache *cache, const struct ce_cache_limits *limits,
                 struct ce_cache_swept *swept, struct ce_error *err);

#endif
