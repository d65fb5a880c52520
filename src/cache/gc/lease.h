/* Only one gc at a time may repack or delete a remote's packs, since two would overwrite each
 * other's locations. A remote has no locks, so each gc writes a mark and then looks for another's.
 * The mark of a gc that was killed expires, or is removed by the next gc on that machine. */
#ifndef CUDAENV_CACHE_GC_LEASE_H
#define CUDAENV_CACHE_GC_LEASE_H

#include "cache/repo/repo.h"

/* It starts zeroed. */
struct ce_gc_lease {
    struct ce_cache *cache;
    struct ce_lock lock; /* makes the gcs of this machine take turns */
    const char *mark;    /* NULL unless the lease is held */
    _Atomic int64_t renewed;
};

/* Succeeds without a `mark` if another machine's gc holds the lease. */
bool ce_gc_lease_take(struct ce_cache *cache, struct ce_gc_lease *lease, struct ce_error *err);
/* Keeps the lease alive, and fails if it may have expired. Any thread calls this before each step
 * of work. It does nothing for a lease that is not held. */
bool ce_gc_lease_renew(struct ce_gc_lease *lease, struct ce_error *err);
void ce_gc_lease_release(struct ce_gc_lease *lease);

#endif
