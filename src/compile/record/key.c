#include "key.h"

/* Raise this with any change to a key, to a record, or to the way a result is made. */
#define FORMAT_VERSION 2

struct ce_buf ce_key_start(const char *kind)
{
    struct ce_buf fields = {0};
    ce_put_text(&fields, kind);
    ce_put_number(&fields, FORMAT_VERSION);
    return fields;
}

struct ce_digest ce_key_finish(struct ce_buf *fields)
{
    struct ce_digest key = ce_sha256_of(fields->data, fields->size);
    ce_buf_free(fields);
    return key;
}
