#include "attributes.h"

#include "cudaenv/core/text.h"

#include <assert.h>

#define COUNT_LIMIT 1000
#define NAME_LIMIT 255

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
    assert(attributes->count <= COUNT_LIMIT);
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
    for (uint64_t count = ce_take_number(cursor, COUNT_LIMIT); count-- && !cursor->bad;) {
        struct ce_attribute attribute = {.name = ce_take_text(cursor, arena, NAME_LIMIT)};
        attribute.size = ce_take_number(cursor, ce_cursor_left(cursor));
        void *value = ce_alloc(arena, attribute.size + 1, 1);
        ce_take_into(cursor, value, attribute.size);
        attribute.value = value;
        CE_PUSH(arena, &attributes, attribute);
    }
    return attributes;
}
