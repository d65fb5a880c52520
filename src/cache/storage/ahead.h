/* Reads and listings that start before their answers are needed, so that they overlap.
 *
 * Each answer serves the first request that is just the same, failures included. Any thread may
 * call these. */
#ifndef CUDAENV_CACHE_STORAGE_AHEAD_H
#define CUDAENV_CACHE_STORAGE_AHEAD_H

#include "storage.h"

struct ce_ahead;

struct ce_ahead *ce_ahead_new(struct ce_arena *arena, struct ce_storage *storage);
/* The names must stay valid until the answers are dropped. */
void ce_ahead_start_read(struct ce_ahead *ahead, const char *name, uint64_t offset, uint64_t size);
void ce_ahead_start_list(struct ce_ahead *ahead, const char *folder, const char *prefix);
/* These are the storage's operations, which send a request unless one has been started. */
bool ce_ahead_read(struct ce_ahead *ahead, const char *name, uint64_t offset, uint64_t size,
                   struct ce_buf *bytes, struct ce_error *err);
bool ce_ahead_list(struct ce_ahead *ahead, const char *folder, const char *prefix,
                   struct ce_objects *objects, struct ce_error *err);
/* Waits for the requests that nobody has asked for, and drops their answers. Whoever starts one
 * calls this before its answer could be too old. */
void ce_ahead_drop(struct ce_ahead *ahead);

#endif
