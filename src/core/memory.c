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
