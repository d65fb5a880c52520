/* Arenas, vectors, the growable buffer and the hash table.
 *
 * No function here fails. When memory runs out, the program prints an error and exits with status
 * 1, which the stored formats survive as they do any kill. */
#ifndef CUDAENV_CORE_MEMORY_H
#define CUDAENV_CORE_MEMORY_H

#include "cudaenv/core/error.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define CE_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CE_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CE_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CE_KIB ((uint64_t)1 << 10)
#define CE_MIB ((uint64_t)1 << 20)
#define CE_GIB ((uint64_t)1 << 30)

/* Reallocates an array of `count` items, checking for overflow. The caller frees the result. */
void *ce_resize(void *memory, size_t count, size_t size);

/* An arena owns all that was allocated from it, until ce_arena_free. It starts zeroed, and threads
 * may share one. */
struct ce_arena {
    struct ce_block *blocks;
};

/* Returns zeroed memory. */
void *ce_alloc(struct ce_arena *arena, size_t count, size_t size);
void ce_arena_free(struct ce_arena *arena);
#define CE_NEW(arena, type, count) ((type *)ce_alloc(arena, count, sizeof(type)))

/* A vector starts zeroed and belongs to the arena of its first push, which may move its items. */
#define CE_VECTOR(type)                                                                            \
    type *items;                                                                                   \
    size_t count;                                                                                  \
    struct ce_block *block
#define CE_PUSH(arena, vector, ...)                                                                \
    ((vector)->items = ce_vector_grow(arena, &(vector)->block, (vector)->count,                    \
                                      sizeof(__typeof__(*(vector)->items))),                       \
     (vector)->items[(vector)->count] = (__VA_ARGS__), (void)(vector)->count++)
/* Declares `item` as a pointer to each element in turn. */
#define CE_EACH(item, vector)                                                                      \
    for (__typeof__((vector)->items + 0)(item) = (vector)->items;                                  \
         (item) && (item) != (vector)->items + (vector)->count; (item)++)
#define CE_SORT(vector, compare)                                                                   \
    ce_sort((vector)->items, (vector)->count, sizeof(__typeof__(*(vector)->items)), compare)

void *ce_vector_grow(struct ce_arena *arena, struct ce_block **block, size_t count, size_t size);
/* Sorts as qsort does, but also accepts the NULL items of an empty vector. */
void ce_sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

struct ce_strings {
    CE_VECTOR(const char *);
};

/* A growable run of bytes, which a NUL always follows. It starts zeroed. */
struct ce_buf {
    char *data;
    size_t size;
    size_t capacity;
};

/* Lengthens the buffer and returns the new, uninitialised part. */
void *ce_buf_extend(struct ce_buf *buf, size_t size);
void ce_buf_add_bytes(struct ce_buf *buf, const void *bytes, size_t size);
void ce_buf_add(struct ce_buf *buf, const char *text);
void ce_buf_add_char(struct ce_buf *buf, char c);
void ce_buf_format(struct ce_buf *buf, const char *format, ...) CE_PRINTF(2, 3);
void ce_buf_vformat(struct ce_buf *buf, const char *format, va_list args) CE_PRINTF(2, 0);
void ce_buf_truncate(struct ce_buf *buf, size_t size);
/* Returns the bytes as a string, which is "" for an empty buffer. */
const char *ce_buf_text(const struct ce_buf *buf);
/* Hands the bytes to the arena and leaves the buffer empty. */
char *ce_buf_finish(struct ce_buf *buf, struct ce_arena *arena);
void ce_buf_free(struct ce_buf *buf);

/* A hash table from byte strings to pointers. It starts zeroed. It borrows its keys, so they must
 * outlive it. */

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
