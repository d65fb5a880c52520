/* A hash table from byte strings to pointers. Starts zeroed. Keys are borrowed, not copied. */
#ifndef CUDAENV_BASE_MAP_H
#define CUDAENV_BASE_MAP_H

#include "cudaenv/core/memory.h"

struct ce_map {
    struct ce_map_slot *slots;
    size_t count;
    size_t capacity;
};

/* NULL when the key is absent, so NULL is no value to store. */
void *ce_map_find(const struct ce_map *map, const void *key, size_t size);
/* Keeps the first value of a key. Returns that earlier value, or NULL when the key was new. */
void *ce_map_insert(struct ce_map *map, const void *key, size_t size, const void *value);
void *ce_map_get(const struct ce_map *map, const char *key);
void *ce_map_add(struct ce_map *map, const char *key, const void *value);
void ce_map_free(struct ce_map *map);

#endif
