/* Saving files as a cache entry. */
#ifndef CUDAENV_CACHE_SAVE_H
#define CUDAENV_CACHE_SAVE_H

#include "cudaenv/cache/key.h"

struct ce_tree;

struct ce_save_request {
    const char *key;
    struct ce_cache_paths where;
    struct ce_attributes labels;     /* They go in the header, within CE_LABELS_LIMIT. */
    struct ce_attributes attributes; /* They go in the file list, and may be large. */
    /* With these, a result that disagrees with the key's entry is saved as a variant of it. */
    const struct ce_key *expansion; /* or NULL */
    struct ce_strings command;
    /* Whoever has just listed these passes them on. Both may be NULL. */
    const struct ce_tree *outputs;
    const struct ce_tree *inputs;
    /* For ce_build_end, these outputs are not the key's unless the command writes them anew. */
    struct ce_strings foreign_outputs;
    bool contested; /* For ce_build_end, the key has an entry of another command. */
    bool replace;   /* The key's own entry is overwritten. */
    bool renew;     /* The entry or the variant that agrees with this save is overwritten. */
    int level;      /* zstd's, or 0 for the default */
};

struct ce_save_result {
    bool saved;           /* It is false when the cache had this result already, */
    const char *declined; /* or when this says why the files are not the key's result */
    struct ce_entry_info entry;
    uint64_t bytes_read;
    uint64_t bytes_added;
};

/* The entry appears whole or not at all. A damaged entry of that key is replaced, and so is an
 * unsigned or untrusted one if there is a signing key. */
bool ce_cache_save(struct ce_cache *cache, const struct ce_save_request *request,
                   struct ce_save_result *result, struct ce_error *err);

#endif
