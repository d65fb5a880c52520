/* Finds out why a key misses. */
#ifndef CUDAENV_CACHE_EXPLAIN_H
#define CUDAENV_CACHE_EXPLAIN_H

#include "cudaenv/cache/key.h"

struct ce_changed_file {
    const char *name;
    const char *change; /* changed, added or removed */
};

/* One way in which this run differs from the run that saved an entry. */
struct ce_difference {
    const char *kind; /* text, placeholder, toolkit, inputs, command, paths or location */
    const char *name; /* the placeholder with its braces, and otherwise NULL */
    const char *now;  /* These two are NULL where there is no value to show. */
    const char *then;
    const char *message; /* a sentence that says all this */
    struct {
        CE_VECTOR(struct ce_changed_file);
    } files;
};

struct ce_explanation {
    /* The key's own entry if it has one, and otherwise the entry whose key is most like it. Its key
     * is NULL when no entry is alike, and it has a `problem` when it cannot be used. */
    struct ce_entry_info entry;
    bool exact;
    bool disagrees; /* The key's own entry is the result of another run, and so is a miss. */
    struct {
        CE_VECTOR(struct ce_difference);
    } differences;
};

struct ce_explain_request {
    struct ce_key key;
    /* The paths are compared only when they are given. Without inputs, the entry's own are. */
    struct ce_cache_paths where;
    struct ce_strings command; /* It is compared unless it is empty. */
    /* Unless this is 0, only entries that were saved before this time count. That explains a miss
     * after which the key has been saved. */
    int64_t before;
};

/* Nothing in the cache or in the paths changes. */
bool ce_cache_explain(struct ce_cache *cache, const struct ce_explain_request *request,
                      struct ce_explanation *explanation, struct ce_error *err);

#endif
