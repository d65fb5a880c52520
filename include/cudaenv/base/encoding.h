/* Numbers and strings in the cache's binary formats. */
#ifndef CUDAENV_BASE_ENCODING_H
#define CUDAENV_BASE_ENCODING_H

#include "cudaenv/base/sha256.h"

/* LEB128; signed numbers are zigzagged first. */
void ce_put_number(struct ce_buf *buf, uint64_t number);
void ce_put_signed(struct ce_buf *buf, int64_t number);
void ce_put_text(struct ce_buf *buf, const char *text);
void ce_put_digest(struct ce_buf *buf, const struct ce_digest *digest);
/* Appends the SHA-256 of all that the buffer holds. */
void ce_put_checksum(struct ce_buf *buf);

/* Once anything is wrong, `bad` is set and every read gives zero, so check once at the end. */
struct ce_cursor {
    const unsigned char *at;
    const unsigned char *end;
    bool bad;
};

struct ce_cursor ce_cursor_over(const void *bytes, size_t size);
/* Over the bytes before the seal; bad when the seal is wrong. */
struct ce_cursor ce_cursor_over_checksummed(const void *bytes, size_t size);
size_t ce_cursor_left(const struct ce_cursor *cursor);
/* NULL when there are not that many. */
const void *ce_take_bytes(struct ce_cursor *cursor, size_t size);
uint64_t ce_take_number(struct ce_cursor *cursor, uint64_t most);
int64_t ce_take_signed(struct ce_cursor *cursor);
/* Refuses a NUL. */
const char *ce_take_text(struct ce_cursor *cursor, struct ce_arena *arena, size_t longest);
struct ce_digest ce_take_digest(struct ce_cursor *cursor);

#endif
