/* Runs numbered tasks on several threads. */
#ifndef CUDAENV_BASE_PARALLEL_H
#define CUDAENV_BASE_PARALLEL_H

#include "cudaenv/core/memory.h"

/* `worker` is below the thread count and is the same for all tasks of one thread. */
typedef bool ce_task(void *user, size_t index, unsigned worker, struct ce_error *err);

/* Starts tasks 0 to count - 1 in order, and returns when all that started have ended. No task
 * starts after a failure or an interrupt. `err` is the first failure, but a task that was merely
 * CE_INTERRUPTED gives way to one that knows a cause. The calling thread is worker 0. */
bool ce_parallel(unsigned threads, size_t count, ce_task *task, void *user, struct ce_error *err);

#endif
