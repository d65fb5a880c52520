/* Works out from a compile's steps what it cost and what it saved. */
#ifndef CUDAENV_COMPILE_REPORT_ACCOUNT_H
#define CUDAENV_COMPILE_REPORT_ACCOUNT_H

#include "compile/call/job.h"
#include "cudaenv/compile/log.h"

/* Every time in this header is in nanoseconds, and `began` is the time of ce_os_ticks at which the
 * call began. */

/* Returns seconds, to the tenth of a millisecond, which keeps the log short. */
double ce_logged_seconds(int64_t time);

/* Returns the work of the call so far: that of each step that ran, as if they had run one by one
 * with no waiting, and the time in which no step was under way. */
int64_t ce_account_work(const struct ce_job *job, int64_t began);
/* Returns a text such as "reused cicc, ptxas; ran cudafe++", or "" if no step was reused. */
const char *ce_account_reuse(const struct ce_job *job);
/* Returns a text that names the step that failed. */
const char *ce_account_failure(const struct ce_job *job);
/* Fills in the files, the steps, the duration and the peak memory. The job may be one that could
 * not be prepared, for the call with these words. */
void ce_account_close(const struct ce_job *job, const struct ce_strings *words, int64_t began,
                      struct ce_logged_compile *compile);
/* Makes one compile, without its outcome, of the steps that have each run in a process of their
 * own.
 */
struct ce_logged_compile ce_account_join(struct ce_arena *arena,
                                         const struct ce_compile_log *parts);

#endif
