/* Foresees and explains the failures of a selftest run. */
#ifndef CUDAENV_SELFTEST_DIAGNOSE_H
#define CUDAENV_SELFTEST_DIAGNOSE_H

#include "cudaenv/selftest/report.h"

struct ce_diagnosis {
    const char *cause; /* It is NULL when nothing is wrong. */
    const char *hint;
};

struct ce_selftest_run {
    const struct ce_context *context;
    const struct ce_toolkit *toolkit;
    struct ce_report *report;
    struct ce_strings environment;
    const char *folder; /* The sources and the programs are in this temporary folder. */
    const char *nvcc;
    struct ce_strings machine_code; /* These flags make nvcc build for every GPU present. */
    const char *ptx_only;           /* This flag makes it build PTX that all of them can run. */
    /* These problems are known before anything is built, and explain a later failure. There is one
     * architecture for each GPU. */
    struct ce_diagnosis driver;
    struct ce_diagnosis *architectures;
};

/* Asks nvcc what it can build, and sets the run's flags and known problems from that. */
bool ce_selftest_choose_targets(struct ce_selftest_run *run, struct ce_error *err);
/* These two explain the output of a failed build and the last words of a failed program. */
struct ce_diagnosis ce_diagnose_build(const struct ce_selftest_run *run, const char *log);
struct ce_diagnosis ce_diagnose_run(const struct ce_selftest_run *run, const char *symptom);
/* Describes the driver as too old for the toolkit. The caller has found that it is. */
struct ce_diagnosis ce_driver_too_old(const struct ce_selftest_run *run);

#endif
