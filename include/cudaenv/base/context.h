/* What one run of a command shares with the library: its memory, options, way of reporting and
 * threads. */
#ifndef CUDAENV_BASE_CONTEXT_H
#define CUDAENV_BASE_CONTEXT_H

#include "cudaenv/core/memory.h"

#include <pthread.h>

enum ce_level {
    CE_DETAIL, /* It is shown only with --verbose. */
    CE_STATUS,
    /* The run departs from what was asked or expected. It is shown even with --quiet. */
    CE_NOTICE,
};

/* One line of the progress display. `received` counts the bytes that have arrived and `done` those
 * that are processed; both run up to `total`. */
struct ce_progress {
    const char *name;
    uint64_t total;
    uint64_t received;
    uint64_t done;
    bool finished;
};

/* The library prints nothing itself: it reports through these callbacks, from any thread. */
struct ce_events {
    void (*message)(void *user, enum ce_level level, const char *text);
    /* Gets the state of all items several times a second. A count of 0 ends the display. */
    void (*progress)(void *user, const struct ce_progress *items, size_t count);
    void *user;
};

/* A cache through which machines share unpacked toolkit components. The command line connects it to
 * a remote, so that the toolkit layer need not know the cache layer. `name` is a file in `folder`,
 * or "." for all of it. */
struct ce_component_cache {
    bool (*fetch)(void *user, const char *key, const char *folder, const char *name, bool *found,
                  struct ce_error *err);
    bool (*keep)(void *user, const char *key, const char *folder, const char *name,
                 struct ce_error *err);
    void *user;
};

struct ce_context {
    struct ce_arena *arena; /* It lives as long as the command, and owns the library's results. */
    const char *home;       /* The path is absolute, and may not exist yet. */
    unsigned jobs;
    bool offline;
    /* Unless this is 0, the work can go on without the network. Requests then give up after
     * seconds of silence, and at this time at the latest, which is in ticks. */
    int64_t deadline;
    struct ce_events events;
    struct ce_component_cache component_cache; /* It is zeroed when there is none. */
};

void ce_log(const struct ce_context *context, enum ce_level level, const char *format, ...)
    CE_PRINTF(3, 4);
/* A line of progress that several threads advance. The caller sets the first three members and
 * zeroes the rest. */
struct ce_progress_meter {
    const struct ce_context *context;
    const char *name;
    uint64_t total;
    _Atomic uint64_t done;
    _Atomic int64_t reported;
};

void ce_meter_add(struct ce_progress_meter *meter, uint64_t amount);
void ce_meter_end(struct ce_progress_meter *meter);

/* Threads: numbered tasks, a task with a deadline, and loading that happens once for all. */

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
