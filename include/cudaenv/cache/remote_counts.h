/* The requests of one compile, for the statistics. */
#ifndef CUDAENV_CACHE_REMOTE_COUNTS_H
#define CUDAENV_CACHE_REMOTE_COUNTS_H

#include <stdint.h>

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

#endif
