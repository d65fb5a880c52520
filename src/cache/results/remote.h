/* A remote as compiles use it: for a bounded time, and not at all for a while after it has failed
 * any of them. Several threads may call these at once, and no lock is held during a request. */
#ifndef CUDAENV_CACHE_RESULTS_REMOTE_H
#define CUDAENV_CACHE_RESULTS_REMOTE_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/crypto.h"
#include "cudaenv/cache/flags.h"
#include "cudaenv/cache/remote_counts.h"

struct ce_result_remote;

/* Sends nothing. With an `address` of NULL, the remote holds nothing and takes nothing. */
bool ce_result_remote_open(const struct ce_context *context, const char *address, bool read_only,
                           struct ce_result_remote **remote, struct ce_error *err);
void ce_result_remote_close(struct ce_result_remote *remote);
/* Gives a notice, and pauses the remote, if its address or settings are wrong. */
void ce_result_remote_check(const struct ce_context *context, const char *address);
/* From this call on, a failure gives no notice and pauses no other process. */
void ce_result_remote_keep_quiet(struct ce_result_remote *remote);
/* Adds to the time that requests may take. */
void ce_result_remote_allow(struct ce_result_remote *remote, int64_t nanoseconds);
bool ce_result_remote_can_write(struct ce_result_remote *remote);
/* Leaves the hits at 0, since only the caller knows which objects could be used. */
struct ce_remote_counts ce_result_remote_counts(struct ce_result_remote *remote);

/* Leaves `object` empty when the remote does not deliver one. */
void ce_result_remote_read(struct ce_result_remote *remote, const struct ce_digest *key,
                           struct ce_buf *object);
/* Takes over the object's buffer. The failure of an optional write is not reported. Returns false
 * if the object is still to be written; one that is too large never is. */
bool ce_result_remote_write(struct ce_result_remote *remote, const struct ce_digest *key,
                            struct ce_buf *object, bool is_optional);

/* These are for the local cache, and the last two for a remote as well. An object that is absent or
 * cannot be whole is read as empty. */
struct ce_cache;
const char *ce_result_path(const struct ce_cache *local, const char *name);
bool ce_result_object_read(struct ce_cache *cache, const struct ce_digest *key, uint64_t size,
                           struct ce_buf *object, struct ce_error *err);
bool ce_result_object_write(struct ce_cache *cache, const struct ce_digest *key,
                            const struct ce_buf *object, struct ce_error *err);

#endif
