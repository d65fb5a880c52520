/* What the cache's formats add to the numbers and strings of base/encoding.h. */
#ifndef CUDAENV_CACHE_FORMAT_FIELDS_H
#define CUDAENV_CACHE_FORMAT_FIELDS_H

#include "cudaenv/base/crypto.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/cache/cache.h"

/* The signature that an entry or a result may carry. */
struct ce_signing {
    bool present;
    struct ce_public_key signer;
    struct ce_signature signature;
};

/* Appends the characters that identify a kind of object, and the version of its format. */
void ce_put_magic(struct ce_buf *buf, const char *magic, unsigned format);
void ce_put_signing(struct ce_buf *buf, const struct ce_signing *signing);

/* Another magic or another version makes the cursor bad. */
void ce_take_magic(struct ce_cursor *cursor, const char *magic, unsigned format);
struct ce_signing ce_take_signing(struct ce_cursor *cursor);
/* Copies the next bytes, or leaves `into` as it is when there are not that many. */
void ce_take_into(struct ce_cursor *cursor, void *into, size_t size);
/* Reads a size, and returns a cursor over that many bytes. */
struct ce_cursor ce_take_section(struct ce_cursor *cursor);
/* Returns whether every byte has been read and nothing was wrong. */
bool ce_cursor_is_done(const struct ce_cursor *cursor);

/* These serve an entry's labels too. */
void ce_put_attributes(struct ce_buf *buf, const struct ce_attributes *attributes);
struct ce_attributes ce_take_attributes(struct ce_cursor *cursor, struct ce_arena *arena);

/* Returns the first eight bytes of a digest, which are enough for hints. */
uint64_t ce_short_digest(const struct ce_digest *digest);

/* Returns so many hex digits of a text's digest, as names have them. */
const char *ce_text_digest(struct ce_arena *arena, const char *text, int digits);

#endif
