#include "executable.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#define BLOCK_SIZE 4096
#define SEGMENT_SIZE 56
#define TAG_SIZE 16

enum {
    SEGMENT_LOAD = 1,
    SEGMENT_DYNAMIC = 2,
    TAG_NEEDED = 1,
    TAG_STRINGS = 5,
    TAG_RPATH = 15,
    TAG_RUNPATH = 29,
};

struct block {
    unsigned char bytes[BLOCK_SIZE + 1];
    size_t size;
};

static void read_block(const struct ce_file *file, uint64_t at, struct block *block)
{
    struct ce_error ignored;
    if (at > INT64_MAX - BLOCK_SIZE ||
        !ce_os_read(file, at, block->bytes, BLOCK_SIZE, &block->size, &ignored))
        block->size = 0;
    block->bytes[block->size] = '\0';
}

/* Reads a little-endian number, which is 0 past the end. */
static uint64_t number_at(const struct block *block, uint64_t at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = at <= block->size && size <= block->size - at ? size : 0; i--;)
        number = number << 8 | block->bytes[at + i];
    return number;
}

/* Returns the offset in the file of the first segment of this type, or for SEGMENT_LOAD that of the
 * address. It is 0 where there is none. */
static uint64_t find_offset(const struct block *head, unsigned type, uint64_t address)
{
    uint64_t at = number_at(head, 32, 8);
    for (uint64_t left = number_at(head, 56, 2); left-- && at < head->size; at += SEGMENT_SIZE) {
        uint64_t offset = number_at(head, at + 8, 8), start = number_at(head, at + 16, 8);
        if (number_at(head, at, 4) != type)
            continue;
        if (type != SEGMENT_LOAD)
            return offset;
        if (address >= start && address - start < number_at(head, at + 32, 8))
            return offset + (address - start);
    }
    return 0;
}

static void add_dynamic_paths(const struct ce_file *file, const struct block *head,
                              struct ce_buf *lines)
{
    uint64_t dynamic = find_offset(head, SEGMENT_DYNAMIC, 0), strings = 0, tag;
    struct block tags, text;
    if (!dynamic)
        return;
    read_block(file, dynamic, &tags);
    for (size_t at = 0; (tag = number_at(&tags, at, 8)); at += TAG_SIZE)
        if (tag == TAG_STRINGS)
            strings = find_offset(head, SEGMENT_LOAD, number_at(&tags, at + 8, 8));
    for (size_t at = 0; strings && (tag = number_at(&tags, at, 8)); at += TAG_SIZE) {
        if (tag != TAG_NEEDED && tag != TAG_RPATH && tag != TAG_RUNPATH)
            continue;
        read_block(file, strings + number_at(&tags, at + 8, 8), &text);
        ce_buf_format(lines, "%s\n", (const char *)text.bytes);
    }
}

const char *ce_executable_paths(struct ce_arena *arena, const char *path)
{
    struct ce_error ignored;
    struct ce_buf lines = {0};
    struct ce_file file;
    struct block head;
    if (!ce_os_open(path, CE_OPEN_READ, &file, &ignored))
        return "";
    read_block(&file, 0, &head);
    if (ce_after((const char *)head.bytes, "#!"))
        ce_buf_add(&lines, (const char *)head.bytes);
    else if (ce_after((const char *)head.bytes, "\177ELF\2\1"))
        add_dynamic_paths(&file, &head, &lines);
    ce_os_close_quietly(&file);
    return ce_buf_finish(&lines, arena);
}
