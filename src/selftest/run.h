/* The parts of one selftest. */
#ifndef CUDAENV_SELFTEST_RUN_H
#define CUDAENV_SELFTEST_RUN_H

#include "cudaenv/selftest/selftest.h"

/* A cause that is known before anything is built. */
struct ce_obstacle {
    const char *cause; /* NULL when there is none */
    const char *hint;
};

struct ce_trial {
    const struct ce_context *context;
    const struct ce_toolkit *toolkit;
    struct ce_report *report;
    struct ce_strings environment;
    const char *folder;
    const char *nvcc;
    struct ce_strings machine_code; /* nvcc's flags for every GPU present */
    const char *ptx_only;           /* the flag for PTX that all of them can run */
    struct ce_obstacle driver;
    struct ce_obstacle *architectures; /* one for each GPU */
};

/* Sets the flags and the obstacles, from what nvcc says that it can build. */
bool ce_trial_choose_targets(struct ce_trial *trial, struct ce_error *err);
struct ce_obstacle ce_diagnose_build(const struct ce_trial *trial, const char *log);
struct ce_obstacle ce_diagnose_run(const struct ce_trial *trial, const char *symptom);
/* The driver's obstacle, whether or not it applies. */
struct ce_obstacle ce_driver_too_old(const struct ce_trial *trial);

#endif
