/* Results that were made before the remote was set, or while it failed, on their way there.
 *
 * A hit must not wait for the network, so it only leaves an empty file in the outbox, which names a
 * list and a receipt. One detached process for each remote empties the outbox, and then ends. The
 * outbox may be lost at any time, since the next hit fills it again. */
#ifndef CUDAENV_CACHE_RESULTS_OUTBOX_H
#define CUDAENV_CACHE_RESULTS_OUTBOX_H

#include "store.h"

/* Starts that process if these results have put something into the outbox, and none is running. */
void ce_outbox_send(struct ce_results *results);

#endif
