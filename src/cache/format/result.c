#include "result.h"

#include <zstd.h>

#define MAGIC "cudaenvR"
#define FORMAT 1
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

void ce_result_encode(const struct ce_result *result, struct ce_buf *bytes)
{
    ce_put_magic(bytes, MAGIC, FORMAT);
    ce_put_digest(bytes, &result->key);
    ce_put_signed(bytes, result->created);
    ce_put_number(bytes, result->is_copy);
    ce_put_signing(bytes, &result->signing);
    ce_put_number(bytes, result->size);
    ce_buf_add_bytes(bytes, result->packed, result->packed_size);
    ce_put_checksum(bytes);
}

bool ce_result_decode(const struct ce_buf *bytes, struct ce_result *result)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    ce_take_magic(&cursor, MAGIC, FORMAT);
    result->key = ce_take_digest(&cursor);
    result->created = ce_take_signed(&cursor);
    result->is_copy = ce_take_number(&cursor, 1);
    result->signing = ce_take_signing(&cursor);
    result->size = ce_take_number(&cursor, CE_RESULT_LIMIT);
    result->packed = cursor.at;
    result->packed_size = ce_cursor_left(&cursor);
    return !cursor.bad;
}
