/* The log of this machine's latest compiles. It names files, and never the value of a macro or a
 * variable. Times are in seconds, as in its JSON. */
#ifndef CUDAENV_COMPILE_LOG_H
#define CUDAENV_COMPILE_LOG_H

#include "cudaenv/base/json.h"

struct ce_logged_step {
    const char *name;   /* It is a tool, such as "cicc", or a part of one: "cicc front end". */
    const char *target; /* It is an architecture, or "". */
    bool reused;
    bool on_cluster;
    double start;   /* It counts from the start of the compile. */
    double seconds; /* It takes in the two waits, which come first. */
    double waited_for_core;
    double waited_for_memory;
    double cpu_seconds;
    double seconds_saved;
    uint64_t peak_memory;
};

struct ce_logged_compile {
    const char *source; /* These two are absolute, or "" where a call does not show them. */
    const char *output;
    /* Each is direct, tokens, device_ir, steps, miss, error or passed_through. The outcome is what
     * the call counts as, which is a miss where the layer that helped saved little. */
    const char *outcome;
    const char *layer;
    const char *reason;  /* It says why this was no direct hit, and is "" for one. */
    const char *reuse;   /* Where some steps were reused, it says which, and which ran. */
    uint64_t started_ms; /* It is in milliseconds since 1970. */
    double seconds;      /* For a call that was passed through, it ends where plain nvcc starts. */
    double seconds_saved;
    uint64_t peak_memory; /* It is that of the largest step. */
    struct {
        CE_VECTOR(struct ce_logged_step);
    } steps;
};

struct ce_compile_log {
    CE_VECTOR(struct ce_logged_compile); /* They are in the order in which they ended. */
};

json_t *ce_compile_log_json(const struct ce_compile_log *log);

/* The rest is for stats.c, whose lock lets one process at a time change the log. `folder` is the
 * local cache. */

/* Returns the line that the log holds for this compile. */
const char *ce_compile_log_line(struct ce_arena *arena, const struct ce_logged_compile *compile);
bool ce_compile_log_append(struct ce_arena *arena, const char *folder, const char *line,
                           struct ce_error *err);
/* Appends all lines to `text`. */
bool ce_compile_log_load(struct ce_arena *arena, const char *folder, struct ce_buf *text,
                         struct ce_error *err);
bool ce_compile_log_clear(struct ce_arena *arena, const char *folder, struct ce_error *err);
/* Gives the latest 10,000 compiles. It skips lines that are not whole, as a kill can leave them. */
struct ce_compile_log ce_compile_log_parse(struct ce_arena *arena, const struct ce_buf *text);

#endif
