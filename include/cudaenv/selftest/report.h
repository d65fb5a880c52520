/* The results of a selftest, and the formats that they are written in. */
#ifndef CUDAENV_SELFTEST_REPORT_H
#define CUDAENV_SELFTEST_REPORT_H

#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/host/compilers.h"

enum ce_outcome {
    CE_CHECK_PASSED, /* A check passes only by running on a GPU. */
    CE_CHECK_FAILED,
    CE_CHECK_SKIPPED,
};

/* The result of one check on one GPU. */
struct ce_result {
    const char *check;
    int gpu; /* It is -1 when the check did not run. */
    enum ce_outcome outcome;
    bool built;
    const char *reason; /* This says why the check failed or was skipped. */
    const char *hint;   /* A failure always has a hint, and the others may. */
    const char *log;    /* A failure has the compiler's or the program's output. */
    double build_seconds;
    double run_seconds;
};

struct ce_report {
    CE_VECTOR(struct ce_result);
    struct ce_version release;
    struct ce_gpus gpus;
    bool compat; /* The programs ran with the toolkit's forward-compatible driver libraries. */
    struct ce_host_compiler compiler;
    size_t totals[3]; /* The index is an outcome. */
};

const char *ce_outcome_name(enum ce_outcome outcome);
/* The caller owns the result. */
json_t *ce_report_json(const struct ce_report *report);
const char *ce_report_junit(struct ce_arena *arena, const struct ce_report *report);
/* Writes the times in github-action-benchmark's customSmallerIsBetter format. */
const char *ce_report_benchmark(struct ce_arena *arena, const struct ce_report *report);

#endif
