/* Proves a toolkit: builds kernels with it, runs them on each GPU, and compares with the CPU. */
#ifndef CUDAENV_SELFTEST_SELFTEST_H
#define CUDAENV_SELFTEST_SELFTEST_H

#include "cudaenv/selftest/report.h"

struct ce_selftest_options {
    bool quick;
    bool require_gpu;
    /* The files in this folder replace the built-in ones of the same name. It may be NULL. */
    const char *kernels;
};

/* A check that fails is a result in the report. This fails only when it cannot try the checks. */
bool ce_selftest(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_selftest_options *options, struct ce_report *report,
                 struct ce_error *err);
/* Fails, with the cause and a hint, when a check failed or a required GPU is missing. */
bool ce_report_check(const struct ce_report *report, const struct ce_selftest_options *options,
                     struct ce_error *err);

#endif
