/* A hash table from byte strings to pointers. It starts zeroed. It borrows its keys, so they must
 * outlive it. */
#ifndef CUDAENV_BASE_MAP_H
#define CUDAENV_BASE_MAP_H

#include "cudaenv/core/memory.h"

struct ce_map {
    struct ce_map_slot *slots;
    size_t count;
    size_t capacity;
};

/* Returns NULL when the key is absent, so NULL cannot be stored as a value. */
void *ce_map_find(const struct ce_map *map, const void *key, size_t size);
/* Inserts the value and returns NULL if the key is new. Otherwise it keeps the earlier value and
 * returns that. */
void *ce_map_insert(struct ce_map *map, const void *key, size_t size, const void *value);
/* These two do the same for keys that are strings. */
void *ce_map_get(const struct ce_map *map, const char *key);
void *ce_map_add(struct ce_map *map, const char *key, const void *value);
void ce_map_free(struct ce_map *map);

#endif
