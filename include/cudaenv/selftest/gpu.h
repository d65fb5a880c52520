/* The machine's GPUs, as the driver reports them. */
#ifndef CUDAENV_SELFTEST_GPU_H
#define CUDAENV_SELFTEST_GPU_H

#include "cudaenv/toolkit/version.h"

struct ce_gpu {
    const char *name;
    unsigned sm; /* 90 for compute capability 9.0 */
};

struct ce_gpus {
    CE_VECTOR(struct ce_gpu);
    struct ce_version driver; /* the newest CUDA that it supports; of no parts without a driver */
    const char *absence;      /* why there are none */
};

/* Having no driver or no GPU is an answer, not a failure. */
struct ce_gpus ce_gpus_probe(struct ce_arena *arena);

#endif
