#include "result.h"

#include <string.h>
#include <zstd.h>

#define MAGIC "cudaenvR"
#define FORMAT 1
#define FORMAT_WITH_NOTES 2
#define LEVEL 1

bool ce_result_pack(struct ce_result *result, const void *value, size_t size, struct ce_buf *packed,
                    struct ce_error *err)
{
    if (size > CE_RESULT_LIMIT)
        return ce_fail(err, CE_FAILED, "a result is past the limit of 1000 MiB");
    size_t room = ZSTD_compressBound(size);
    void *bytes = ce_buf_extend(packed, room);
    result->size = size;
    result->packed = bytes;
    result->packed_size = ZSTD_compress(bytes, room, value, size, LEVEL);
    return !ZSTD_isError(result->packed_size) ||
           ce_fail(err, CE_FAILED, "cannot compress: %s", ZSTD_getErrorName(result->packed_size));
}

bool ce_result_unpack(const struct ce_result *result, struct ce_buf *value)
{
    ce_buf_truncate(value, 0);
    return ZSTD_getFrameContentSize(result->packed, result->packed_size) == result->size &&
           ZSTD_decompress(ce_buf_extend(value, result->size), result->size, result->packed,
                           result->packed_size) == result->size;
}

struct ce_digest ce_result_id(const struct ce_result *result)
{
    struct ce_digest content = ce_sha256_of(result->packed, result->packed_size);
    struct ce_buf bytes = {0};
    ce_put_text(&bytes, "cudaenv result 1");
    ce_put_digest(&bytes, &result->key);
    ce_put_digest(&bytes, &content);
    return ce_digest_finish(&bytes);
}

static void put_notes(struct ce_buf *bytes, const struct ce_result_notes *notes)
{
    ce_put_number(bytes, notes->rests_on_unchecked);
    ce_put_number(bytes, notes->sent_to);
    ce_put_number(bytes, notes->part_count);
    for (size_t i = 0; i < notes->part_count; i++)
        ce_put_digest(bytes, &notes->parts[i]);
}

static struct ce_result_notes take_notes(struct ce_cursor *cursor)
{
    struct ce_result_notes notes = {.is_shared = true};
    notes.rests_on_unchecked = ce_take_number(cursor, 1);
    notes.sent_to = ce_take_number(cursor, UINT64_MAX);
    notes.part_count = ce_take_number(cursor, ce_cursor_left(cursor) / sizeof *notes.parts);
    notes.parts = ce_take_bytes(cursor, notes.part_count * sizeof *notes.parts);
    return notes;
}

void ce_result_encode(const struct ce_result *result, struct ce_buf *bytes)
{
    ce_put_magic(bytes, MAGIC, result->notes.is_shared ? FORMAT_WITH_NOTES : FORMAT);
    ce_put_digest(bytes, &result->key);
    ce_put_signed(bytes, result->created);
    ce_put_number(bytes, result->is_copy);
    ce_put_signing(bytes, &result->signing);
    if (result->notes.is_shared)
        put_notes(bytes, &result->notes);
    ce_put_number(bytes, result->size);
    ce_buf_add_bytes(bytes, result->packed, result->packed_size);
    ce_put_checksum(bytes);
}

bool ce_result_decode(const struct ce_buf *bytes, struct ce_result *result)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    bool has_notes = bytes->size > strlen(MAGIC) && bytes->data[strlen(MAGIC)] == FORMAT_WITH_NOTES;
    ce_take_magic(&cursor, MAGIC, has_notes ? FORMAT_WITH_NOTES : FORMAT);
    result->key = ce_take_digest(&cursor);
    result->created = ce_take_signed(&cursor);
    result->is_copy = ce_take_number(&cursor, 1);
    result->signing = ce_take_signing(&cursor);
    result->notes = has_notes ? take_notes(&cursor) : (struct ce_result_notes){0};
    result->size = ce_take_number(&cursor, CE_RESULT_LIMIT);
    result->packed = cursor.at;
    result->packed_size = ce_cursor_left(&cursor);
    return !cursor.bad;
}
