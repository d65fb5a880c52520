#include "bundle.h"

#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"

#define MAGIC "cudaenvB"
#define FORMAT 1

void ce_bundle_encode_head(const struct ce_bundle_members *members, struct ce_buf *head)
{
    ce_buf_add(head, MAGIC);
    ce_put_number(head, FORMAT);
    ce_put_number(head, members->count);
    CE_EACH (member, members) {
        ce_put_text(head, member->name);
        ce_put_number(head, member->size);
    }
    ce_put_checksum(head);
}

bool ce_bundle_decode_head(struct ce_arena *arena, const struct ce_buf *bytes,
                           struct ce_bundle_members *members, uint64_t *start, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(bytes->data, bytes->size);
    const void *magic = ce_take_bytes(&cursor, strlen(MAGIC));
    cursor.bad |=
        ce_take_number(&cursor, FORMAT) != FORMAT || memcmp(magic, MAGIC, strlen(MAGIC)) != 0;
    *members = (struct ce_bundle_members){0};
    for (uint64_t count = ce_take_number(&cursor, CE_BUNDLE_HEAD_LIMIT); count-- && !cursor.bad;) {
        const char *name = ce_take_text(&cursor, arena, 1000);
        CE_PUSH(arena, members,
                (struct ce_bundle_member){.name = name, .size = ce_take_number(&cursor, CE_GIB)});
    }
    ce_take_digest(&cursor);
    *start = bytes->size - ce_cursor_left(&cursor);
    return (!cursor.bad && !ce_cursor_over_checksummed(bytes->data, *start).bad) ||
           ce_fail(err, CE_INTEGRITY, "the head of its bundle is damaged");
}
