#include "header.h"

#include "attributes.h"

#include <assert.h>
#include <string.h>

/* With the same magic and a later version, each entry would make the gc of cudaenv 0.1 fail. */
#define MAGIC "cudaenvN"
#define FORMAT 2
#define LEGACY_MAGIC "cudaenvE"
#define LEGACY_FORMAT 1

void ce_put_entry_header(struct ce_buf *buf, const struct ce_entry_info *info)
{
    struct ce_buf fields = {0};
    assert(!buf->size && ce_entry_key_is_valid(info->key));
    ce_put_text(&fields, info->key);
    ce_put_signed(&fields, info->created);
    ce_put_number(&fields, info->files);
    ce_put_number(&fields, info->bytes);
    ce_put_number(&fields, info->stored);
    ce_put_attributes(&fields, &info->labels);
    ce_put_magic(buf, MAGIC, FORMAT);
    ce_put_number(buf, fields.size);
    ce_buf_add_bytes(buf, fields.data, fields.size);
    ce_put_checksum(buf);
    assert(buf->size <= CE_ENTRY_HEADER_LIMIT);
    ce_buf_free(&fields);
}

bool ce_take_entry_header(struct ce_cursor *cursor, struct ce_arena *arena,
                          struct ce_entry_info *info, bool *legacy, struct ce_error *err)
{
    const unsigned char *start = cursor->at;
    char magic[sizeof MAGIC] = "";
    ce_take_into(cursor, magic, strlen(MAGIC));
    *legacy = strcmp(magic, LEGACY_MAGIC) == 0;
    uint64_t format = ce_take_number(cursor, UINT64_MAX);
    size_t size = ce_take_number(cursor, CE_ENTRY_HEADER_LIMIT);
    const void *bytes = ce_take_bytes(cursor, size);
    ce_take_digest(cursor);
    size_t header_size = (size_t)(cursor->at - start);
    if (cursor->bad || header_size > CE_ENTRY_HEADER_LIMIT ||
        (!*legacy && strcmp(magic, MAGIC) != 0) ||
        ce_cursor_over_checksummed(start, header_size).bad)
        return ce_fail(err, CE_INTEGRITY, "its header is damaged");
    if (format != (*legacy ? LEGACY_FORMAT : FORMAT)) {
        ce_error_set(err, CE_UNSUPPORTED, "it was written by a later cudaenv");
        return ce_hint(err, "update cudaenv");
    }
    struct ce_cursor fields = ce_cursor_over(bytes, size);
    *info = (struct ce_entry_info){.key = ce_take_text(&fields, arena, CE_KEY_LIMIT)};
    info->used = info->created = ce_take_signed(&fields);
    info->files = ce_take_number(&fields, CE_NODE_LIMIT);
    info->bytes = ce_take_number(&fields, INT64_MAX);
    info->stored = ce_take_number(&fields, INT64_MAX);
    if (!*legacy)
        info->labels = ce_take_attributes(&fields, arena);
    return (!fields.bad && ce_entry_key_is_valid(info->key)) ||
           ce_fail(err, CE_INTEGRITY, "its header is malformed");
}

bool ce_entry_decode_header(struct ce_arena *arena, const struct ce_buf *bytes,
                            struct ce_entry_info *info, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(bytes->data, bytes->size);
    bool legacy;
    return ce_take_entry_header(&cursor, arena, info, &legacy, err);
}
