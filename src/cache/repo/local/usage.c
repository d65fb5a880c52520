/* The file holds the time of the last measurement, its result, and then each amount since.
 * Appending is atomic, which rewriting a sum would not be. */
#include "usage.h"

#include "cache/format/fields.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"

#define MAGIC "cudaenvU"
#define FORMAT 1
#define BLOCK_SIZE (4 * CE_KIB)
#define FILE_LIMIT (64 * CE_KIB)
/* Files that something else has added or deleted are noticed after this long. */
#define LIFETIME (86400 * CE_SECOND)

static const char *path_of(struct ce_arena *arena, const char *root)
{
    return ce_path_join(arena, root, "cudaenv-usage");
}

uint64_t ce_usage_of_file(uint64_t size)
{
    return (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
}

void ce_usage_add(struct ce_arena *arena, const char *root, uint64_t size)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    ce_put_number(&bytes, ce_usage_of_file(size));
    ce_os_output(path_of(arena, root), true, bytes.data, bytes.size, &ignored);
    ce_buf_free(&bytes);
}

void ce_usage_set(struct ce_arena *arena, const char *root, uint64_t total)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    ce_put_magic(&bytes, MAGIC, FORMAT);
    ce_put_signed(&bytes, ce_os_now());
    ce_put_number(&bytes, total);
    ce_os_output(path_of(arena, root), false, bytes.data, bytes.size, &ignored);
    ce_buf_free(&bytes);
}

bool ce_usage_get(struct ce_arena *arena, const char *root, uint64_t *total)
{
    struct ce_error ignored;
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path_of(arena, root), FILE_LIMIT, &bytes, &ignored);
    struct ce_cursor cursor = ce_cursor_over(bytes.data, bytes.size);
    ce_take_magic(&cursor, MAGIC, FORMAT);
    int64_t measured = ce_take_signed(&cursor), now = ce_os_now();
    for (*total = 0; !cursor.bad && ce_cursor_left(&cursor);)
        *total += ce_take_number(&cursor, UINT64_MAX - *total);
    ce_buf_free(&bytes);
    return ok && !cursor.bad && measured <= now && measured > now - LIFETIME;
}
