/* A library that is loaded at first use, from any thread. */
#ifndef CUDAENV_BASE_LAZY_LIBRARY_H
#define CUDAENV_BASE_LAZY_LIBRARY_H

#include "cudaenv/core/error.h"

#include <pthread.h>

struct ce_lazy_library {
    const char *name; /* The hint names the package by it too. */
    bool (*load)(struct ce_error *err);
    pthread_mutex_t mutex;
    bool tried; /* This member and those after it start as zero. */
    bool loaded;
    struct ce_error failure;
};

/* Calls `load` once. If that failed, every call reports why. */
bool ce_lazy_library_require(struct ce_lazy_library *library, struct ce_error *err);

#endif
