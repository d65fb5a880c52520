/* What the user's variables ask of the compile cache, by whichever way a call has come in. */
#ifndef CUDAENV_COMPILE_SETTINGS_H
#define CUDAENV_COMPILE_SETTINGS_H

#include "compile/call/job.h"

struct ce_compile_settings {
    bool is_on;
    uint64_t verify;
    uint64_t share_paths;
    enum ce_ir_use ir_use;
    bool keeps_nothing;
};

/* Reads the settings, and gives a job that has no call yet. It fails with CE_USAGE. */
bool ce_job_begin(const struct ce_context *context, struct ce_compile_settings *settings,
                  struct ce_job *job, struct ce_error *err);

#endif
