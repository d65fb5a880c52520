#include "cudaenv/base/map.h"

#include <stdlib.h>
#include <string.h>

struct ce_map_slot {
    const void *key;
    void *value;
    uint32_t size;
    uint32_t hash;
};

static uint32_t hash_bytes(const unsigned char *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, CE_MIN(size - at, 8));
        hash = (hash ^ word) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 29;
    }
    return (uint32_t)(hash * 0x9E3779B97F4A7C15u >> 32);
}

/* Returns the slot that holds the key, or the empty one where it belongs. */
static struct ce_map_slot *probe(const struct ce_map *map, const void *key, size_t size,
                                 uint32_t hash)
{
    for (size_t i = hash;; i++) {
        struct ce_map_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && slot->size == size && !memcmp(slot->key, key, size)))
            return slot;
    }
}

static void grow(struct ce_map *map)
{
    struct ce_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 64;
    map->slots = ce_resize(NULL, map->capacity, sizeof *map->slots);
    memset(map->slots, 0, map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *probe(map, old.slots[i].key, old.slots[i].size, old.slots[i].hash) = old.slots[i];
    free(old.slots);
}

void *ce_map_find(const struct ce_map *map, const void *key, size_t size)
{
    return map->count ? probe(map, key, size, hash_bytes(key, size))->value : NULL;
}

void *ce_map_insert(struct ce_map *map, const void *key, size_t size, const void *value)
{
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    uint32_t hash = hash_bytes(key, size);
    struct ce_map_slot *slot = probe(map, key, size, hash);
    if (slot->key)
        return slot->value;
    *slot = (struct ce_map_slot){key, (void *)value, (uint32_t)size, hash};
    map->count++;
    return NULL;
}

void *ce_map_get(const struct ce_map *map, const char *key)
{
    return ce_map_find(map, key, strlen(key));
}

void *ce_map_add(struct ce_map *map, const char *key, const void *value)
{
    return ce_map_insert(map, key, strlen(key), value);
}

void ce_map_free(struct ce_map *map)
{
    free(map->slots);
    *map = (struct ce_map){0};
}
