/* Results are small values under digests, as the compile cache needs them. They share the local
 * cache, the size limit and the gc with entries, but each is one object: a local read opens one
 * file, and a remote one takes one request.
 *
 * Once they are open, nothing fails: trouble costs one notice for the whole build, and makes a
 * lookup a miss. Several threads may use them at once, and their requests overlap. */
#ifndef CUDAENV_CACHE_RESULTS_H
#define CUDAENV_CACHE_RESULTS_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/encoding.h"

struct ce_results;

/* `remote` is an address or NULL. It is opened by the first call that needs it, so a local hit
 * loads no network library. With `read_only`, nothing is written to the remote, or without one to
 * the local cache. Returns NULL when not even the local cache can be opened. */
struct ce_results *ce_results_open(const struct ce_context *context, const char *remote,
                                   bool read_only);
/* Evicts if the local cache has grown past its limit and is not in use. Takes NULL. */
void ce_results_close(struct ce_results *results);
/* Gives a notice if results could not be written to the local cache, or the remote, which may be
 * NULL, could not be opened. The compiles that follow then give none of their own. */
void ce_results_check(const struct ce_context *context, const char *remote);

enum ce_result_scope {
    CE_RESULT_LOCAL,
    CE_RESULT_ANYWHERE, /* A get asks the local cache first. */
    CE_RESULT_REMOTE,   /* A get does not ask the local cache. */
};

/* These three take NULL for results that hold and keep nothing. */

/* Says whether the value was found, and sets `value` over its bytes, which the arena owns. One that
 * is damaged, or came from a remote and is not signed by a trusted key, is not found. A remote's
 * value is copied to the local cache. */
bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_arena *arena, struct ce_cursor *value);
/* Creates or replaces a value in one step, locally and, unless the scope is local, on the remote.
 * One that is larger than 128 MiB once compressed stays local. It frees the buffer. */
void ce_result_put(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *value);
/* All use of the remote together gets 10 s, or twice CUDAENV_STALL_TIMEOUT, and writing three
 * tenths of that. Work that took this long adds a tenth of its time to both. */
void ce_results_note_work(struct ce_results *results, int64_t duration);

/* Returns false once it is clear that values are kept nowhere. */
bool ce_results_can_keep(struct ce_results *results);

/* What was asked of the remote since the results were opened. A request that is held back, because
 * an earlier one was refused or has failed, counts as refused or failed too. */
struct ce_remote_counts {
    uint64_t reads;          /* The lookups that it answered, with a value or without. */
    uint64_t hits;           /* Those of them that gave a value that may be used. */
    uint64_t writes;         /* The values that it took. */
    uint64_t refused_reads;  /* The lookups that the credentials do not allow. */
    uint64_t refused_writes; /* The writes that they do not allow. */
    uint64_t failures;       /* The requests that ended in any other trouble, or took too long. */
};

/* Call this after the last get or put, and before ce_results_close. Takes NULL. */
struct ce_remote_counts ce_results_remote_counts(struct ce_results *results);

/* With these two, the results of a job can travel as the files of one entry. */

/* Links or copies into `folder` the local results that were put or found since that time, which is
 * in nanoseconds since 1970. */
bool ce_results_export(const struct ce_context *context, int64_t used_since, const char *folder,
                       size_t *count, struct ce_error *err);
/* Moves exported results into the local cache, unless that has newer ones. Each keeps the time of
 * its last use, but counts as not used in the last hour. An absent folder has none. */
bool ce_results_import(const struct ce_context *context, const char *folder, size_t *count,
                       struct ce_error *err);

#endif
