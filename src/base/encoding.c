#include "cudaenv/base/encoding.h"

#include "cudaenv/core/text.h"

void ce_put_number(struct ce_buf *buf, uint64_t number)
{
    unsigned char bytes[10];
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (unsigned char)(number | 0x80);
    bytes[size++] = (unsigned char)number;
    ce_buf_add_bytes(buf, bytes, size);
}

void ce_put_signed(struct ce_buf *buf, int64_t number)
{
    ce_put_number(buf, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

void ce_put_text(struct ce_buf *buf, const char *text)
{
    ce_put_number(buf, strlen(text));
    ce_buf_add(buf, text);
}

void ce_put_digest(struct ce_buf *buf, const struct ce_digest *digest)
{
    ce_buf_add_bytes(buf, digest, sizeof *digest);
}

void ce_put_checksum(struct ce_buf *buf)
{
    struct ce_digest seal = ce_sha256_of(buf->data, buf->size);
    ce_put_digest(buf, &seal);
}

struct ce_cursor ce_cursor_over(const void *bytes, size_t size)
{
    const unsigned char *start = size ? bytes : (const void *)"";
    return (struct ce_cursor){start, start + size, false};
}

struct ce_cursor ce_cursor_over_checksummed(const void *bytes, size_t size)
{
    struct ce_digest actual;
    struct ce_cursor cursor =
        ce_cursor_over(bytes, size < sizeof actual ? 0 : size - sizeof actual);
    actual = ce_sha256_of(cursor.at, ce_cursor_left(&cursor));
    cursor.bad = size <= sizeof actual || memcmp(cursor.end, &actual, sizeof actual) != 0;
    return cursor;
}

size_t ce_cursor_left(const struct ce_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

const void *ce_take_bytes(struct ce_cursor *cursor, size_t size)
{
    cursor->bad |= size > ce_cursor_left(cursor);
    if (cursor->bad)
        return NULL;
    cursor->at += size;
    return cursor->at - size;
}

uint64_t ce_take_number(struct ce_cursor *cursor, uint64_t most)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 64 && !cursor->bad && cursor->at < cursor->end; shift += 7) {
        unsigned char byte = *cursor->at++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80 && number <= most)
            return number;
        if (byte < 0x80)
            break;
    }
    cursor->bad = true;
    return 0;
}

int64_t ce_take_signed(struct ce_cursor *cursor)
{
    uint64_t number = ce_take_number(cursor, UINT64_MAX);
    return (int64_t)(number & 1 ? ~(number >> 1) : number >> 1);
}

const char *ce_take_text(struct ce_cursor *cursor, struct ce_arena *arena, size_t longest)
{
    size_t size = ce_take_number(cursor, longest);
    const char *text = ce_take_bytes(cursor, size);
    cursor->bad |= text && memchr(text, '\0', size);
    return text && size && !cursor->bad ? ce_copy_bytes(arena, text, size) : "";
}

struct ce_digest ce_take_digest(struct ce_cursor *cursor)
{
    struct ce_digest digest = {{0}};
    const void *bytes = ce_take_bytes(cursor, sizeof digest);
    if (bytes)
        memcpy(&digest, bytes, sizeof digest);
    return digest;
}
