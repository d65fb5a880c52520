/* What the compile cache has done on this machine. */
#ifndef CUDAENV_COMPILE_STATS_H
#define CUDAENV_COMPILE_STATS_H

#include "cudaenv/base/context.h"
#include "cudaenv/compile/log.h"

/* Each call counts in exactly one of the counters up to CE_COUNT_PASSED_THROUGH. */
enum ce_counter {
    CE_COUNT_DIRECT_HITS,
    CE_COUNT_TOKEN_HITS,
    CE_COUNT_IR_HITS,
    CE_COUNT_STEP_HITS,
    CE_COUNT_MISSES,
    CE_COUNT_ERRORS,
    CE_COUNT_PASSED_THROUGH,
    CE_COUNT_VERIFIED,
    CE_COUNT_DIFFERENCES,
    CE_COUNT_MILLISECONDS_SAVED,
    CE_COUNT_STEPS_HERE,
    CE_COUNT_STEPS_ON_CLUSTER,
    CE_COUNT_FALLBACKS, /* These are among the steps here. */
    CE_COUNT_WAITS_FOR_CORE,
    CE_COUNT_MILLISECONDS_FOR_CORE,
    CE_COUNT_WAITS_FOR_MEMORY,
    CE_COUNT_MILLISECONDS_FOR_MEMORY,
    /* The rest are sums of struct ce_remote_counts. */
    CE_COUNT_REMOTE_READS,
    CE_COUNT_REMOTE_HITS,
    CE_COUNT_REMOTE_WRITES,
    CE_COUNT_REFUSED_READS,
    CE_COUNT_REFUSED_WRITES,
    CE_COUNT_REMOTE_FAILURES,
    CE_COUNTERS,
};

struct ce_reason_count {
    const char *reason;
    uint64_t count;
};

struct ce_compile_stats {
    uint64_t counts[CE_COUNTERS];
    struct {
        CE_VECTOR(struct ce_reason_count);
    } reasons; /* They say why calls were passed through. */
};

/* Gives the reasons with the most frequent first, and the log unless `log` is NULL. With `zero`,
 * the counters and the log then start again. */
bool ce_compile_stats_read(const struct ce_context *context, bool zero,
                           struct ce_compile_stats *stats, struct ce_compile_log *log,
                           struct ce_error *err);
/* Adds to the stored counters, and to the log unless `compile` is NULL. Where they cannot be
 * written, the call goes uncounted. */
void ce_compile_stats_add(const struct ce_context *context, const struct ce_compile_stats *added,
                          const struct ce_logged_compile *compile);

#endif
