/* Threads: numbered tasks, a task with a deadline, and loading that happens once for all. */
#ifndef CUDAENV_BASE_PARALLEL_H
#define CUDAENV_BASE_PARALLEL_H

#include "cudaenv/core/memory.h"

#include <pthread.h>

/* `worker` numbers the thread that runs the task, from 0, so a task can use buffers of that
 * thread's own. */
typedef bool ce_task(void *user, size_t index, unsigned worker, struct ce_error *err);

/* Starts tasks 0 to count - 1 in order, and returns when all that started have ended. No task
 * starts after a failure or an interrupt. `err` gets the first failure, except that CE_INTERRUPTED
 * gives way to any other kind, which is more likely the cause. The calling thread is worker 0. */
bool ce_parallel(unsigned threads, size_t count, ce_task *task, void *user, struct ce_error *err);

/* Runs the task on another thread, and says whether it has ended by `deadline`, which is in ticks.
 * Otherwise it is left to run, and nothing that it uses may be touched or freed again. This is for
 * calls that nothing can interrupt, such as those to a network file system. */
bool ce_run_until(int64_t deadline, void (*task)(void *user), void *user);

/* A library that is loaded at first use, from any thread. */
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
