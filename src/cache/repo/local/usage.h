/* A running total of the local store's size, so that a save need not list the store to keep it
 * within its limit. Any process may add to it without a lock. It is an estimate, so nothing here
 * fails. */
#ifndef CUDAENV_CACHE_REPO_LOCAL_USAGE_H
#define CUDAENV_CACHE_REPO_LOCAL_USAGE_H

#include "cudaenv/core/memory.h"

/* Returns the room that a file of this size takes on a usual file system. */
uint64_t ce_usage_of_file(uint64_t size);
/* Counts a new file of this size. `root` is the folder of the store. */
void ce_usage_add(struct ce_arena *arena, const char *root, uint64_t size);
/* Starts the total afresh from a measurement. */
void ce_usage_set(struct ce_arena *arena, const char *root, uint64_t total);
/* Returns false when the store should be measured, because the total is missing or old. */
bool ce_usage_get(struct ce_arena *arena, const char *root, uint64_t *total);

#endif
