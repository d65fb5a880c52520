#include "fields.h"

#include <string.h>

void ce_put_magic(struct ce_buf *buf, const char *magic, unsigned format)
{
    ce_buf_add(buf, magic);
    ce_put_number(buf, format);
}

void ce_take_magic(struct ce_cursor *cursor, const char *magic, unsigned format)
{
    const void *found = ce_take_bytes(cursor, strlen(magic));
    bool same = found && memcmp(found, magic, strlen(magic)) == 0;
    same &= ce_take_number(cursor, UINT64_MAX) == format;
    cursor->bad |= !same;
}

void ce_put_signing(struct ce_buf *buf, const struct ce_signing *signing)
{
    ce_put_number(buf, signing->present);
    if (!signing->present)
        return;
    ce_buf_add_bytes(buf, &signing->signer, sizeof signing->signer);
    ce_buf_add_bytes(buf, &signing->signature, sizeof signing->signature);
}

struct ce_signing ce_take_signing(struct ce_cursor *cursor)
{
    struct ce_signing signing = {.present = ce_take_number(cursor, 1)};
    if (signing.present) {
        ce_take_into(cursor, &signing.signer, sizeof signing.signer);
        ce_take_into(cursor, &signing.signature, sizeof signing.signature);
    }
    return signing;
}

void ce_take_into(struct ce_cursor *cursor, void *into, size_t size)
{
    const void *bytes = ce_take_bytes(cursor, size);
    if (bytes)
        memcpy(into, bytes, size);
}

bool ce_cursor_is_done(const struct ce_cursor *cursor)
{
    return !cursor->bad && !ce_cursor_left(cursor);
}
