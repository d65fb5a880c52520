/* The machine's GPUs, as the driver reports them. */
#ifndef CUDAENV_SELFTEST_GPU_H
#define CUDAENV_SELFTEST_GPU_H

#include "cudaenv/toolkit/version.h"

struct ce_gpu {
    const char *name;
    unsigned sm; /* Compute capability 9.0 is 90. */
};

struct ce_gpus {
    CE_VECTOR(struct ce_gpu);
    /* This is the newest CUDA that the driver supports. It has no parts without a driver. */
    struct ce_version driver;
    const char *absence; /* This says why there is no GPU, and is NULL when there is one. */
};

/* Loads the driver and asks it. A machine without a driver or a GPU gives an empty list. */
struct ce_gpus ce_gpus_probe(struct ce_arena *arena);

#endif
