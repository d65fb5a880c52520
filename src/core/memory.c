#include "cudaenv/core/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each allocation is a malloc of its own, so that AddressSanitizer sees every bound. */
struct ce_block {
    struct ce_block *next;
    void *movable; /* The bytes of a vector or a buffer, which may be reallocated. */
    max_align_t fixed[];
};

/* _Exit runs no handler that might allocate, or race with the threads that are still at work. */
static _Noreturn void run_out_of_memory(void)
{
    fputs("error: out of memory\nhint: raise the memory limit, or use fewer threads with --jobs\n",
          stderr);
    _Exit(EXIT_FAILURE);
}

static size_t checked_size(size_t count, size_t size, size_t extra)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || __builtin_add_overflow(total, extra, &total))
        run_out_of_memory();
    return total;
}

void *ce_resize(void *memory, size_t count, size_t size)
{
    size_t total = checked_size(count, size, 0);
    void *resized = realloc(memory, total ? total : 1);
    if (!resized)
        run_out_of_memory();
    return resized;
}

static struct ce_block *add_block(struct ce_arena *arena, size_t count, size_t size)
{
    struct ce_block *block = calloc(1, checked_size(count, size, sizeof *block));
    if (!block)
        run_out_of_memory();
    block->next = __atomic_exchange_n(&arena->blocks, block, __ATOMIC_ACQ_REL);
    return block;
}

void *ce_alloc(struct ce_arena *arena, size_t count, size_t size)
{
    return add_block(arena, count, size)->fixed;
}

void ce_arena_free(struct ce_arena *arena)
{
    struct ce_block *block = __atomic_exchange_n(&arena->blocks, NULL, __ATOMIC_ACQ_REL);
    while (block) {
        struct ce_block *next = block->next;
        free(block->movable);
        free(block);
        block = next;
    }
}

void *ce_vector_grow(struct ce_arena *arena, struct ce_block **block, size_t count, size_t size)
{
    if (!*block)
        *block = add_block(arena, 1, sizeof(size_t));
    size_t *capacity = (size_t *)(*block)->fixed;
    if (count >= *capacity) {
        *capacity = checked_size(count, 2, 4);
        (*block)->movable = ce_resize((*block)->movable, *capacity, size);
    }
    return (*block)->movable;
}

void ce_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, size, compare);
}

void *ce_buf_extend(struct ce_buf *buf, size_t size)
{
    size_t needed = checked_size(1, size, buf->size + 1);
    if (!buf->data || needed > buf->capacity) {
        buf->capacity = CE_MAX(needed, checked_size(buf->capacity, 2, 32));
        buf->data = ce_resize(buf->data, buf->capacity, 1);
    }
    char *added = buf->data + buf->size;
    buf->size += size;
    buf->data[buf->size] = '\0';
    return added;
}

void ce_buf_add_bytes(struct ce_buf *buf, const void *bytes, size_t size)
{
    if (size)
        memcpy(ce_buf_extend(buf, size), bytes, size);
}

void ce_buf_add(struct ce_buf *buf, const char *text)
{
    ce_buf_add_bytes(buf, text, strlen(text));
}

void ce_buf_add_char(struct ce_buf *buf, char c)
{
    ce_buf_add_bytes(buf, &c, 1);
}

void ce_buf_vformat(struct ce_buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int size = vsnprintf(NULL, 0, format, args);
    if (size < 0)
        abort();
    vsnprintf(ce_buf_extend(buf, (size_t)size), (size_t)size + 1, format, again);
    va_end(again);
}

void ce_buf_format(struct ce_buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    ce_buf_vformat(buf, format, args);
    va_end(args);
}

void ce_buf_truncate(struct ce_buf *buf, size_t size)
{
    if (size < buf->size) {
        buf->size = size;
        buf->data[size] = '\0';
    }
}

const char *ce_buf_text(const struct ce_buf *buf)
{
    return buf->data ? buf->data : "";
}

char *ce_buf_finish(struct ce_buf *buf, struct ce_arena *arena)
{
    ce_buf_extend(buf, 0);
    char *text = buf->data;
    add_block(arena, 0, 0)->movable = text;
    *buf = (struct ce_buf){0};
    return text;
}

void ce_buf_free(struct ce_buf *buf)
{
    free(buf->data);
    *buf = (struct ce_buf){0};
}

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
