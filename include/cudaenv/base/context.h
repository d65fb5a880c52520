/* What one run of a command shares with the library: its memory, options and way of reporting. */
#ifndef CUDAENV_BASE_CONTEXT_H
#define CUDAENV_BASE_CONTEXT_H

#include "cudaenv/core/memory.h"

enum ce_level {
    CE_DETAIL, /* shown with --verbose */
    CE_STATUS,
    CE_NOTICE, /* the run departs from what was asked or expected; shown even with --quiet */
};

/* One line of progress. Both counts run up to `total`. */
struct ce_progress {
    const char *name;
    uint64_t total;
    uint64_t received;
    uint64_t done;
    bool finished;
};

/* Any thread may call these. */
struct ce_events {
    void (*message)(void *user, enum ce_level level, const char *text);
    /* The state of all items, several times a second; a count of 0 ends the display. */
    void (*progress)(void *user, const struct ce_progress *items, size_t count);
    void *user;
};

/* Somewhere to keep files for other machines. `name` is a file or "." in `folder`. */
struct ce_component_cache {
    bool (*fetch)(void *user, const char *key, const char *folder, const char *name, bool *found,
                  struct ce_error *err);
    bool (*keep)(void *user, const char *key, const char *folder, const char *name,
                 struct ce_error *err);
    void *user;
};

struct ce_context {
    struct ce_arena *arena; /* lives as long as the command; library results belong to it */
    const char *home;       /* absolute; may not exist yet */
    unsigned jobs;
    bool offline;
    struct ce_events events;
    struct ce_component_cache component_cache; /* zeroed when there is none */
};

void ce_log(const struct ce_context *context, enum ce_level level, const char *format, ...)
    CE_PRINTF(3, 4);
/* One line of progress that several threads advance. Set the first three members. */
struct ce_progress_meter {
    const struct ce_context *context;
    const char *name;
    uint64_t total;
    _Atomic uint64_t done;
    _Atomic int64_t reported;
};

void ce_meter_add(struct ce_progress_meter *meter, uint64_t amount);
void ce_meter_end(struct ce_progress_meter *meter);

/* Reads a whole number from a variable, or leaves `value` as it is when the variable is unset. */
bool ce_number_setting(const char *name, uint64_t least, uint64_t most, uint64_t *value,
                       struct ce_error *err);

#endif
