#include "blob.h"

#include "cache/format/v1.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"

#include <assert.h>

#define MAGIC "cudaenvB"
#define FORMAT 2
/* Where a table starts that fits into the head. */
#define INNER_TABLE_OFFSET 64
/* This is room for 200 GB of packs. */
#define TABLE_LIMIT (512 * CE_KIB)
#define NAME_LIMIT 1000

uint64_t ce_blob_end(const struct ce_blob *blob)
{
    if (!blob->members.count)
        return CE_BLOB_HEAD_SIZE;
    const struct ce_blob_member *last = &blob->members.items[blob->members.count - 1];
    return last->offset + last->size;
}

static void pad(struct ce_buf *buf, size_t size)
{
    assert(buf->size <= size);
    size_t missing = size - buf->size;
    memset(ce_buf_extend(buf, missing), 0, missing);
}

bool ce_blob_encode(const struct ce_blob *blob, struct ce_buf *head, struct ce_buf *tail,
                    struct ce_error *err)
{
    assert(!head->size && !tail->size);
    ce_put_number(tail, blob->members.count);
    CE_EACH (member, &blob->members) {
        ce_put_text(tail, member->name);
        ce_put_number(tail, member->size);
    }
    ce_put_number(tail, blob->bases.count);
    CE_EACH (base, &blob->bases) {
        ce_put_text(tail, base->key);
        ce_put_digest(tail, &base->digest);
    }
    ce_put_checksum(tail);
    if (tail->size > TABLE_LIMIT)
        return ce_fail(err, CE_FAILED, "it is past the limit of 200 GB");
    if (blob->bases.count > CE_BLOB_BASE_LIMIT)
        return ce_fail(err, CE_FAILED, "it builds on more than %d entries", CE_BLOB_BASE_LIMIT);

    bool fits = INNER_TABLE_OFFSET + tail->size <= CE_BLOB_HEAD_SIZE;
    ce_buf_add(head, MAGIC);
    ce_put_number(head, FORMAT);
    ce_put_number(head, fits ? INNER_TABLE_OFFSET : ce_blob_end(blob));
    ce_put_number(head, tail->size);
    if (fits) {
        pad(head, INNER_TABLE_OFFSET);
        ce_buf_add_bytes(head, tail->data, tail->size);
        ce_buf_truncate(tail, 0);
    }
    pad(head, CE_BLOB_HEAD_SIZE);
    return true;
}

static void take_members(struct ce_arena *arena, struct ce_cursor *cursor, uint64_t offset,
                         struct ce_blob *blob)
{
    for (uint64_t count = ce_take_number(cursor, TABLE_LIMIT); count-- && !cursor->bad;) {
        struct ce_blob_member member = {.name = ce_take_text(cursor, arena, NAME_LIMIT)};
        member.size = ce_take_number(cursor, CE_GIB);
        member.offset = offset;
        offset += member.size;
        CE_PUSH(arena, &blob->members, member);
    }
}

static bool decode_table(struct ce_arena *arena, const char *table, size_t size,
                         uint64_t first_offset, struct ce_blob *blob)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(table, size);
    *blob = (struct ce_blob){.digest = ce_sha256_of(table, size)};
    take_members(arena, &cursor, first_offset, blob);
    for (uint64_t count = ce_take_number(&cursor, CE_BLOB_BASE_LIMIT); count-- && !cursor.bad;) {
        struct ce_blob_base base = {.key = ce_take_text(&cursor, arena, NAME_LIMIT)};
        base.digest = ce_take_digest(&cursor);
        CE_PUSH(arena, &blob->bases, base);
    }
    return !cursor.bad && !ce_cursor_left(&cursor);
}

static bool fail_damaged(struct ce_error *err)
{
    return ce_fail(err, CE_INTEGRITY, "the head of its blob is damaged");
}

static bool decode_format_1(struct ce_arena *arena, const struct ce_buf *head, struct ce_blob *blob)
{
    struct ce_buf table = {0};
    uint64_t offset;
    bool ok = ce_v1_blob_table(head, &table, &offset) &&
              decode_table(arena, table.data, table.size, offset, blob);
    ce_buf_free(&table);
    return ok;
}

/* `bytes` holds the head. It is reused for a table that does not lie within that. */
static bool decode_after_head(struct ce_arena *arena, ce_blob_reader *read, void *user,
                              struct ce_buf *bytes, struct ce_blob *blob, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(bytes->data, bytes->size);
    const void *magic = ce_take_bytes(&cursor, strlen(MAGIC));
    uint64_t format = ce_take_number(&cursor, UINT32_MAX);
    if (!format || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return fail_damaged(err);
    if (format > FORMAT)
        return ce_fail(err, CE_UNSUPPORTED, "its blob was written by a later cudaenv");
    if (format == 1) {
        if (decode_format_1(arena, bytes, blob))
            return true;
        return read(user, bytes->size, TABLE_LIMIT - bytes->size, bytes, err) &&
               (decode_format_1(arena, bytes, blob) || fail_damaged(err));
    }
    uint64_t offset = ce_take_number(&cursor, INT64_MAX);
    uint64_t size = ce_take_number(&cursor, TABLE_LIMIT);
    if (cursor.bad)
        return fail_damaged(err);
    if (offset + size <= bytes->size)
        return decode_table(arena, bytes->data + offset, size, CE_BLOB_HEAD_SIZE, blob) ||
               fail_damaged(err);
    ce_buf_truncate(bytes, 0);
    return read(user, offset, size, bytes, err) &&
           (decode_table(arena, ce_buf_text(bytes), bytes->size, CE_BLOB_HEAD_SIZE, blob) ||
            fail_damaged(err));
}

bool ce_blob_decode(struct ce_arena *arena, ce_blob_reader *read, void *user, struct ce_blob *blob,
                    struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = read(user, 0, CE_BLOB_HEAD_SIZE, &bytes, err) &&
              decode_after_head(arena, read, user, &bytes, blob, err);
    ce_buf_free(&bytes);
    return ok;
}
