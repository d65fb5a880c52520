/* Proves a toolkit: builds kernels with it, runs them on each GPU, and compares with the CPU. */
#ifndef CUDAENV_SELFTEST_SELFTEST_H
#define CUDAENV_SELFTEST_SELFTEST_H

#include "cudaenv/base/json.h"
#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/host_compiler.h"

struct ce_selftest_options {
    bool quick;
    bool require_gpu;
    const char
        *kernels; /* a folder whose files replace the built-in ones of the same name, or NULL */
};

enum ce_outcome {
    CE_PASSED, /* only after a run on a GPU */
    CE_BROKEN,
    CE_SKIPPED,
};

struct ce_result {
    const char *check;
    int gpu; /* -1 when it did not get as far as one */
    enum ce_outcome outcome;
    bool built;
    const char *reason; /* unless it passed */
    const char *hint;   /* when it failed */
    const char *log;    /* the compiler's or the program's output, when it failed */
    double build_seconds;
    double run_seconds;
};

struct ce_report {
    CE_VECTOR(struct ce_result);
    struct ce_version release;
    struct ce_gpus gpus;
    struct ce_host_compiler compiler;
    size_t totals[3]; /* by outcome */
};

/* A check that fails is in the report. Only being unable to try is an error. */
bool ce_selftest(const struct ce_context *context, const struct ce_toolkit *toolkit,
                 const struct ce_selftest_options *options, struct ce_report *report,
                 struct ce_error *err);
/* False, with the cause and the cure, when a check failed or a required GPU is missing. */
bool ce_report_verdict(const struct ce_report *report, const struct ce_selftest_options *options,
                       struct ce_error *err);

const char *ce_outcome_name(enum ce_outcome outcome);
json_t *ce_report_json(const struct ce_report *report);
const char *ce_report_junit(struct ce_arena *arena, const struct ce_report *report);
/* In github-action-benchmark's customSmallerIsBetter form. */
const char *ce_report_benchmark(struct ce_arena *arena, const struct ce_report *report);

#endif
