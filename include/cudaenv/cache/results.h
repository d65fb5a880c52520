/* Results are small values under digests, as the compile cache needs them. They share the store,
 * the size limit and the gc with entries, but each is one object: a local read opens one file, and
 * a remote one takes one request. Only one thread at a time may use a ce_results. */
#ifndef CUDAENV_CACHE_RESULTS_H
#define CUDAENV_CACHE_RESULTS_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/crypto.h"

struct ce_results;

/* `remote` is an address or NULL. It is opened by the first call that needs it, so a local hit
 * loads no network library. With `read_only`, nothing is written to the remote, or without one to
 * the local store. GitHub's cache is never asked for single results. */
bool ce_results_open(const struct ce_context *context, const char *remote, bool read_only,
                     struct ce_results **results, struct ce_error *err);
/* Evicts if the local store has grown past its limit and is not in use. Takes NULL. */
void ce_results_close(struct ce_results *results);

enum ce_result_scope {
    CE_RESULT_LOCAL,
    CE_RESULT_ANYWHERE, /* A get asks the local store first. */
    CE_RESULT_REMOTE,   /* A get does not ask the local store. */
};

/* Says whether a put may still go to the remote. Its failure is then the remote's. */
bool ce_results_can_share(const struct ce_results *results);
/* All use of the remote together gets 10 s, or twice CUDAENV_STALL_TIMEOUT, and writing three
 * tenths of that. This adds to both. A put that runs out of only the second is CE_DENIED. */
void ce_results_allow(struct ce_results *results, int64_t nanoseconds);

/* After the remote has made one of these two calls fail, later calls leave it alone. It fails them
 * also when its time is spent, and when it sends more than 128 MiB for one value. A value that is
 * larger than that once compressed stays local. */

/* Replaces `bytes` with the value. One that is damaged, or came from a remote and is not signed by
 * a trusted key, is not found. A remote's value is copied to the local store. */
bool ce_result_get(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, struct ce_buf *bytes, bool *found,
                   struct ce_error *err);
/* Creates or replaces a value in one step, locally and, unless the scope is local, on the remote.
 */
bool ce_result_put(struct ce_results *results, const struct ce_digest *key,
                   enum ce_result_scope scope, const void *bytes, size_t size,
                   struct ce_error *err);

/* With these two, the results of a job can travel as the files of one entry. */

/* Links or copies into `folder` the local results that were put or found since that time, which is
 * in nanoseconds since 1970. */
bool ce_results_export(struct ce_results *results, int64_t used_since, const char *folder,
                       size_t *count, struct ce_error *err);
/* Moves exported results into the local store, unless that has newer ones. Each keeps the time of
 * its last use, but counts as not used in the last hour. An absent folder has none. */
bool ce_results_import(struct ce_results *results, const char *folder, size_t *count,
                       struct ce_error *err);

#endif
