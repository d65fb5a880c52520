/* What the counters and the log get to know of one call. */
#ifndef CUDAENV_COMPILE_TALLY_H
#define CUDAENV_COMPILE_TALLY_H

#include "compile/call/job.h"
#include "cudaenv/compile/stats.h"

struct ce_tally {
    int64_t began; /* It is a time of ce_os_ticks. */
    struct ce_compile_stats stats;
    struct ce_logged_compile compile;
};

struct ce_tally ce_tally_begin(void);
/* Returns what the log calls one of the counters up to CE_COUNT_PASSED_THROUGH. */
const char *ce_layer_name(enum ce_counter layer);

/* Counts a call that this layer has answered, and that takes `duration` without the cache. Returns
 * the outcome in words, such as "a miss". */
const char *ce_tally_call(struct ce_tally *tally, enum ce_counter layer, int64_t saved,
                          int64_t duration, bool reused_cicc);
void ce_tally_passed_through(const struct ce_context *context, const struct ce_error *cause,
                             struct ce_tally *tally);
/* Call this before the job's results are closed. */
void ce_tally_steps_and_requests(const struct ce_job *job, struct ce_tally *tally);

#endif
