/* Runs a save or a restore, and tells the user, the JSON and GitHub's outputs how it went. */
#ifndef CUDAENV_CLI_CACHE_OUTCOME_H
#define CUDAENV_CLI_CACHE_OUTCOME_H

#include "job.h"

/* Both end with a line on stderr. An error that --ignore-errors covers is no failure. */
bool cli_save(const struct cache_job *job, const struct ce_save_request *request,
              struct ce_error *err);
bool cli_restore(const struct cache_job *job, const struct ce_restore_request *request,
                 struct ce_restore_result *restored, struct ce_error *err);
/* Reports that nothing is saved, for a reason that follows a colon. */
void cli_skip_save(const struct cache_job *job, const char *why);
/* Reports a save that began at `start`, by ce_os_ticks. */
void cli_report_save(const struct cache_job *job, const struct ce_save_result *saved,
                     int64_t start);
/* Prints cache-hit and cache-matched-key, and appends them to $GITHUB_OUTPUT. After a miss, it
 * points to "cache explain". */
bool cli_publish_outcome(const struct cache_job *job, const struct ce_restore_result *restored,
                         struct ce_error *err);

#endif
