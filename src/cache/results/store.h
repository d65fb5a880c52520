/* The open results, and their objects here and on the remote. */
#ifndef CUDAENV_CACHE_RESULTS_STORE_H
#define CUDAENV_CACHE_RESULTS_STORE_H

#include "cache/format/result.h"
#include "cache/repo/repo.h"
#include "cudaenv/cache/result_lists.h"
#include "remote.h"

struct ce_results {
    struct ce_cache *local; /* It is read-only only if there is no remote. */
    struct ce_result_remote *remote;
    const char *address;
    /* It names the remote and our signature in a result's notes. It is 0 if results never go to
     * the remote. */
    uint64_t destination;
    _Atomic uint64_t remote_hits;
    atomic_bool has_grown;
    atomic_bool has_failed_locally;
    atomic_bool has_used_unchecked; /* It has found a result that no signature vouches for. */
    atomic_bool has_used_unsent;    /* It has found or put one that is still to go to the remote. */

    pthread_mutex_t mutex; /* It guards the members below. */
    struct ce_buf used;    /* The keys of the shared results of our own that were put or found. */
    struct ce_result_upload *uploads; /* These have started, and nobody has waited for them. */
    /* The last lookup that asked only the remote, and what that found. */
    struct ce_digest asked_key;
    struct ce_buf asked_value;
    ce_list_merger *merge; /* It is set once something has gone into the outbox. */
};

/* A result with the memory that it borrows. A zeroed one may be freed too. */
struct ce_loaded_result {
    struct ce_result result;
    struct ce_buf bytes;
};

/* Both say whether there is a whole result that may be used. The first counts as its use. */
bool ce_store_read_local(struct ce_results *results, const struct ce_digest *key,
                         struct ce_loaded_result *loaded);
bool ce_store_read_remote(struct ce_results *results, const struct ce_digest *key,
                          struct ce_loaded_result *loaded);

/* Compresses the value, and signs it if there is a signing key. A failure gets its notice. */
bool ce_store_make(struct ce_results *results, const struct ce_digest *key,
                   const struct ce_buf *value, struct ce_loaded_result *made);
/* An optional result only saves work, so it must not take the last of the disk, and its failure
 * gets no notice. */
void ce_store_write_local(struct ce_results *results, const struct ce_result *result,
                          bool is_optional);
/* Uploads the result without its notes. Returns false if it is still to be sent. */
bool ce_store_write_remote(struct ce_results *results, struct ce_result result, bool is_optional);

/* Writes a shared result locally, and to the remote on another thread. It takes over the memory. */
void ce_store_write_both(struct ce_results *results, struct ce_loaded_result *made);
/* Waits for those threads, which the remote's time limits. */
void ce_store_finish_uploads(struct ce_results *results);

/* Returns the notes for a shared result that is made now. Its parts are those used so far. */
struct ce_result_notes ce_store_notes(struct ce_results *results, bool with_parts);
/* Says whether this machine has made the result for others too, and the remote may lack it. */
bool ce_store_is_unsent(const struct ce_results *results, const struct ce_result *result);

/* A compile's notice may end in a log, as in CMake's test of the compiler. So a command that the
 * user has typed gives it `always`. */
void ce_store_complain(const struct ce_context *context, const struct ce_error *err, bool always);

#endif
