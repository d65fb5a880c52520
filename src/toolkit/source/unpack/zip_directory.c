/* The offsets are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "zip_directory.h"

#include "cudaenv/core/text.h"

#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define ENTRY_SIZE 46
#define HEADER_SIZE 30
#define DEFLATE 8
#define DEFLATE_MOST_RATIO 1032

struct zip {
    const unsigned char *bytes;
    size_t size;
};

static uint64_t number(const unsigned char *at, size_t size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | at[size];
    return value;
}

/* Returns NULL unless the range lies inside the zip. */
static const unsigned char *range(const struct zip *zip, uint64_t offset, uint64_t size)
{
    return offset <= zip->size && size <= zip->size - offset ? zip->bytes + offset : NULL;
}

static const unsigned char *record(const struct zip *zip, uint64_t offset, uint64_t size,
                                   const char *signature)
{
    const unsigned char *at = range(zip, offset, size);
    return at && memcmp(at, signature, 4) == 0 ? at : NULL;
}

/* The end record is last, but for a comment of up to 64 KiB. */
static bool find_directory(const struct zip *zip, uint64_t *offset, uint64_t *count)
{
    for (size_t comment = 0; comment <= UINT16_MAX && comment + END_SIZE <= zip->size; comment++) {
        size_t at = zip->size - END_SIZE - comment;
        const unsigned char *end = record(zip, at, END_SIZE, "PK\5\6");
        if (!end || number(end + 20, 2) != comment)
            continue;
        const unsigned char *locator = NULL, *end64 = NULL;
        if (at >= LOCATOR_SIZE)
            locator = record(zip, at - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
        if (locator)
            end64 = record(zip, number(locator + 8, 8), END64_SIZE, "PK\6\6");
        *count = end64 ? number(end64 + 32, 8) : number(end + 10, 2);
        *offset = end64 ? number(end64 + 48, 8) : number(end + 16, 4);
        return true;
    }
    return false;
}

/* Each of the three values that is too large for its field follows in the extra field with ID 1. */
static void read_zip64(const unsigned char *extra, size_t size, uint64_t *const values[3])
{
    while (size >= 4 && number(extra + 2, 2) <= size - 4) {
        size_t length = number(extra + 2, 2), used = 0;
        for (size_t i = 0; number(extra, 2) == 1 && i < 3; i++) {
            if (*values[i] == UINT32_MAX && used + 8 <= length) {
                *values[i] = number(extra + 4 + used, 8);
                used += 8;
            }
        }
        extra += 4 + length;
        size -= 4 + length;
    }
}

/* A zip's times have no zone. Taking them as UTC gives every machine the same ones. */
static int64_t seconds_of(uint64_t date, uint64_t time)
{
    static const int days_before[16] = {0, 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    int64_t years = (int64_t)(date >> 9) + 10, month = (int64_t)(date >> 5 & 15);
    int64_t leap_days = (years + (month > 2 ? 2 : 1)) / 4;
    int64_t days = years * 365 + leap_days + days_before[month] + (int64_t)(date & 31) - 1;
    return days * 86400 + (int64_t)((time >> 11) * 3600 + (time >> 5 & 63) * 60 + (time & 31) * 2);
}

/* Reads the entry at `offset`, and moves `offset` past it. */
static bool read_entry(struct ce_arena *arena, const struct zip *zip, uint64_t *offset,
                       struct ce_zip_member *member)
{
    const unsigned char *entry = record(zip, *offset, ENTRY_SIZE, "PK\1\2");
    if (!entry)
        return false;
    size_t name_size = number(entry + 28, 2), extra_size = number(entry + 30, 2);
    const unsigned char *name = range(zip, *offset + ENTRY_SIZE, name_size + extra_size);
    uint64_t method = number(entry + 10, 2), header_offset = number(entry + 42, 4);
    bool encrypted = entry[8] & 1;
    if (!name || memchr(name, 0, name_size) || encrypted || (method && method != DEFLATE))
        return false;
    *offset += ENTRY_SIZE + name_size + extra_size + number(entry + 32, 2);
    *member = (struct ce_zip_member){
        .name = ce_copy_bytes(arena, (const char *)name, name_size),
        .data_size = number(entry + 20, 4),
        .size = number(entry + 24, 4),
        .deflated = method == DEFLATE,
        .mode = (uint32_t)number(entry + 40, 2),
        .modified = seconds_of(number(entry + 14, 2), number(entry + 12, 2)),
    };
    read_zip64(name + name_size, extra_size,
               (uint64_t *const[]){&member->size, &member->data_size, &header_offset});

    const unsigned char *header = record(zip, header_offset, HEADER_SIZE, "PK\3\4");
    if (!header)
        return false;
    uint64_t start = header_offset + HEADER_SIZE + number(header + 26, 2) + number(header + 28, 2);
    member->data = range(zip, start, member->data_size);
    return member->data &&
           (member->deflated ? member->size / DEFLATE_MOST_RATIO <= member->data_size
                             : member->size == member->data_size);
}

bool ce_zip_read_directory(struct ce_arena *arena, const unsigned char *bytes, size_t size,
                           uint64_t limit, struct ce_zip_members *members, struct ce_error *err)
{
    const struct zip zip = {bytes, size};
    uint64_t offset, count;
    *members = (struct ce_zip_members){0};
    if (!find_directory(&zip, &offset, &count))
        return ce_fail(err, CE_INTEGRITY, "it is not a zip file");
    if (count > limit)
        return ce_fail(err, CE_INTEGRITY, "it has more than %u members", (unsigned)limit);
    while (members->count < count) {
        struct ce_zip_member member;
        if (!read_entry(arena, &zip, &offset, &member))
            return ce_fail(err, CE_INTEGRITY,
                           "its member number %zu is damaged, encrypted or not deflated",
                           members->count + 1);
        CE_PUSH(arena, members, member);
    }
    return true;
}
