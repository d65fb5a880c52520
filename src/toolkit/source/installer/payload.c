/* Finding the archive inside an installer by its signature. */
#include "installer.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <libdeflate.h>

#define STUB_LIMIT (32 * CE_MIB)
#define HEADER_OF_7Z 32

static bool starts(const unsigned char *at, size_t left, size_t offset, const char *magic,
                   size_t size)
{
    return left >= offset + size && memcmp(at + offset, magic, size) == 0;
}

/* The stub, which is 7-Zip's own extractor, has the signature too, but no checksum that fits it. */
static bool is_7z(const unsigned char *at, size_t left)
{
    if (left < HEADER_OF_7Z || !starts(at, left, 0, "7z\xBC\xAF\x27\x1C", 6))
        return false;
    return libdeflate_crc32(0, at + 12, HEADER_OF_7Z - 12) ==
           (at[8] | (uint32_t)at[9] << 8 | (uint32_t)at[10] << 16 | (uint32_t)at[11] << 24);
}

/* Knows gzip, bzip2, xz, zstd and plain tar. A plain tar pads its first name with zeroes, which
 * tells it from a script that mentions "ustar". */
static bool is_tar(const unsigned char *at, size_t left)
{
    return starts(at, left, 0, "\x1F\x8B\x08", 3) ||
           (starts(at, left, 0, "BZh", 3) && starts(at, left, 4, "1AY&SY", 6)) ||
           starts(at, left, 0,
                  "\xFD"
                  "7zXZ",
                  6) ||
           starts(at, left, 0, "\x28\xB5\x2F\xFD", 4) ||
           (starts(at, left, 257, "ustar", 5) && !at[99]);
}

bool ce_payload_find(const unsigned char *head, size_t size, struct ce_payload *payload)
{
    payload->windows = starts(head, size, 0, "MZ", 2);
    if (!payload->windows && !starts(head, size, 0, "#!", 2))
        return false;
    for (payload->offset = 2; payload->offset < size; payload->offset++) {
        const unsigned char *at = head + payload->offset;
        if (payload->windows ? is_7z(at, size - payload->offset)
                             : at[-1] == '\n' && is_tar(at, size - payload->offset))
            return true;
    }
    return false;
}

bool ce_payload_of(const char *path, struct ce_payload *payload, struct ce_error *err)
{
    struct ce_buf head = {0};
    bool read = ce_read_range(path, 0, STUB_LIMIT, &head, err);
    bool found = read && ce_payload_find((const unsigned char *)head.data, head.size, payload);
    ce_buf_free(&head);
    if (found || !read)
        return found;
    ce_error_set(err, CE_INTEGRITY, "%s has no archive in its first 32 MiB", path);
    return ce_hint(err, "give NVIDIA's local .run or .exe; the network installer holds no toolkit");
}
