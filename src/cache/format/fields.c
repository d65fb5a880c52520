#include "fields.h"

#include "cudaenv/core/text.h"

#include <assert.h>

#define ATTRIBUTE_LIMIT 1000
#define NAME_LIMIT 255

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

struct ce_cursor ce_take_section(struct ce_cursor *cursor)
{
    size_t size = ce_take_number(cursor, ce_cursor_left(cursor));
    const void *bytes = ce_take_bytes(cursor, size);
    return ce_cursor_over(bytes, bytes ? size : 0);
}

bool ce_cursor_is_done(const struct ce_cursor *cursor)
{
    return !cursor->bad && !ce_cursor_left(cursor);
}

const struct ce_attribute *ce_attribute_find(const struct ce_attributes *attributes,
                                             const char *name)
{
    CE_EACH (attribute, attributes)
        if (ce_equal(attribute->name, name))
            return attribute;
    return NULL;
}

void ce_put_attributes(struct ce_buf *buf, const struct ce_attributes *attributes)
{
    assert(attributes->count <= ATTRIBUTE_LIMIT);
    ce_put_number(buf, attributes->count);
    CE_EACH (attribute, attributes) {
        assert(strlen(attribute->name) <= NAME_LIMIT);
        ce_put_text(buf, attribute->name);
        ce_put_number(buf, attribute->size);
        ce_buf_add_bytes(buf, attribute->value, attribute->size);
    }
}

struct ce_attributes ce_take_attributes(struct ce_cursor *cursor, struct ce_arena *arena)
{
    struct ce_attributes attributes = {0};
    for (uint64_t count = ce_take_number(cursor, ATTRIBUTE_LIMIT); count-- && !cursor->bad;) {
        struct ce_attribute attribute = {.name = ce_take_text(cursor, arena, NAME_LIMIT)};
        attribute.size = ce_take_number(cursor, ce_cursor_left(cursor));
        void *value = ce_alloc(arena, attribute.size + 1, 1);
        ce_take_into(cursor, value, attribute.size);
        attribute.value = value;
        CE_PUSH(arena, &attributes, attribute);
    }
    return attributes;
}

bool ce_entry_key_is_valid(const char *key)
{
    for (const unsigned char *c = (const unsigned char *)key; *c; c++)
        if (*c < ' ')
            return false;
    return *key && strlen(key) <= CE_KEY_LIMIT;
}

uint64_t ce_short_digest(const struct ce_digest *digest)
{
    uint64_t number = 0;
    for (size_t i = 0; i < sizeof number; i++)
        number = number << 8 | digest->bytes[i];
    return number;
}

const char *ce_text_digest(struct ce_arena *arena, const char *text, int digits)
{
    struct ce_digest digest = ce_sha256_of(text, strlen(text));
    return ce_format(arena, "%.*s", digits, ce_digest_hex(&digest).text);
}
