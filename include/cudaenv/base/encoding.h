/* Numbers, strings and digests in our binary formats. */
#ifndef CUDAENV_BASE_ENCODING_H
#define CUDAENV_BASE_ENCODING_H

#include "cudaenv/base/crypto.h"

/* Numbers are written in LEB128, and signed ones are zigzag-encoded first. A text is its length and
 * then its bytes. */
void ce_put_number(struct ce_buf *buf, uint64_t number);
void ce_put_signed(struct ce_buf *buf, int64_t number);
void ce_put_text(struct ce_buf *buf, const char *text);
void ce_put_digest(struct ce_buf *buf, const struct ce_digest *digest);
/* Appends the SHA-256 of all that the buffer holds. */
void ce_put_checksum(struct ce_buf *buf);

/* A reader of such bytes. Once anything is wrong, `bad` is set and every read gives zero, so a
 * decoder needs to check only once, at its end. */
struct ce_cursor {
    const unsigned char *at;
    const unsigned char *end;
    bool bad;
};

struct ce_cursor ce_cursor_over(const void *bytes, size_t size);
/* Returns a cursor over the bytes before the final checksum. It is bad if the checksum is wrong. */
struct ce_cursor ce_cursor_over_checksummed(const void *bytes, size_t size);
size_t ce_cursor_left(const struct ce_cursor *cursor);
/* Returns NULL when fewer bytes are left. */
const void *ce_take_bytes(struct ce_cursor *cursor, size_t size);
/* A number larger than `most` makes the cursor bad. */
uint64_t ce_take_number(struct ce_cursor *cursor, uint64_t most);
int64_t ce_take_signed(struct ce_cursor *cursor);
/* A text that is longer than `longest`, or that holds a NUL, makes the cursor bad. */
const char *ce_take_text(struct ce_cursor *cursor, struct ce_arena *arena, size_t longest);
struct ce_digest ce_take_digest(struct ce_cursor *cursor);

#endif
