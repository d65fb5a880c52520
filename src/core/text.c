#include "cudaenv/core/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#define SPACES " \t\r\n"

const char *ce_after(const char *text, const char *prefix)
{
    size_t size = strlen(prefix);
    return strncmp(text, prefix, size) == 0 ? text + size : NULL;
}

bool ce_has_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (ce_after(text, *prefixes))
            return true;
    return false;
}

bool ce_is_one_of(const char *text, const char *const *names)
{
    for (; *names; names++)
        if (ce_equal(text, *names))
            return true;
    return false;
}

bool ce_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), tail = strlen(suffix);
    return size >= tail && ce_equal(text + size - tail, suffix);
}

char *ce_copy_bytes(struct ce_arena *arena, const char *text, size_t size)
{
    return memcpy(ce_alloc(arena, size + 1, 1), text, size);
}

char *ce_copy(struct ce_arena *arena, const char *text)
{
    return ce_copy_bytes(arena, text, strlen(text));
}

char *ce_format(struct ce_arena *arena, const char *format, ...)
{
    struct ce_buf buf = {0};
    va_list args;
    va_start(args, format);
    ce_buf_vformat(&buf, format, args);
    va_end(args);
    return ce_buf_finish(&buf, arena);
}

char *ce_trim(struct ce_arena *arena, const char *text)
{
    text += strspn(text, SPACES);
    size_t size = strlen(text);
    while (size && strchr(SPACES, text[size - 1]))
        size--;
    return ce_copy_bytes(arena, text, size);
}

char *ce_lower(struct ce_arena *arena, const char *text)
{
    char *lower = ce_copy(arena, text);
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
    return lower;
}

char *ce_replace(struct ce_arena *arena, const char *text, const char *from, const char *to)
{
    struct ce_buf buf = {0};
    for (const char *found; (found = strstr(text, from)); text = found + strlen(from)) {
        ce_buf_add_bytes(&buf, text, (size_t)(found - text));
        ce_buf_add(&buf, to);
    }
    ce_buf_add(&buf, text);
    return ce_buf_finish(&buf, arena);
}

struct ce_strings ce_split(struct ce_arena *arena, const char *text, char separator)
{
    struct ce_strings fields = {0};
    char *field = ce_copy(arena, text);
    for (char *end; (end = strchr(field, separator)); field = end + 1) {
        *end = '\0';
        CE_PUSH(arena, &fields, field);
    }
    CE_PUSH(arena, &fields, field);
    return fields;
}

struct ce_strings ce_words(struct ce_arena *arena, const char *text, const char *separators)
{
    struct ce_strings words = {0};
    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        CE_PUSH(arena, &words, ce_copy_bytes(arena, text, size));
        text += size;
    }
    return words;
}

char *ce_join(struct ce_arena *arena, const struct ce_strings *strings, const char *separator)
{
    struct ce_buf buf = {0};
    for (size_t i = 0; i < strings->count; i++) {
        ce_buf_add(&buf, i ? separator : "");
        ce_buf_add(&buf, strings->items[i]);
    }
    return ce_buf_finish(&buf, arena);
}

bool ce_strings_has(const struct ce_strings *strings, const char *text)
{
    CE_EACH (item, strings)
        if (ce_equal(*item, text))
            return true;
    return false;
}

void ce_strings_add_once(struct ce_arena *arena, struct ce_strings *strings, const char *text)
{
    if (!ce_strings_has(strings, text))
        CE_PUSH(arena, strings, text);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void ce_strings_sort(struct ce_strings *strings)
{
    CE_SORT(strings, compare_strings);
}

bool ce_parse_u64(const char *text, uint64_t *value)
{
    *value = 0;
    for (const char *c = text; *c; c++)
        if (*c < '0' || *c > '9' || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *c - '0', value))
            return false;
    return *text != '\0';
}

struct unit {
    const char *name;
    double factor;
};

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *value)
{
    struct ce_arena arena = {0};
    char *end;
    double number = strtod(text, &end);
    bool plain = end != text && end == text + strspn(text, "0123456789.");
    const char *name = ce_lower(&arena, ce_trim(&arena, end));
    while (units->name && !ce_equal(units->name, name))
        units++;
    ce_arena_free(&arena);
    bool ok = plain && units->name && number * units->factor < 1e18;
    *value = ok ? (uint64_t)(number * units->factor) : 0;
    return ok;
}

bool ce_parse_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"b", 1},    {"k", 1e3},      {"kb", 1e3},     {"kib", 0x1p10},
        {"m", 1e6},      {"mb", 1e6}, {"mib", 0x1p20}, {"g", 1e9},      {"gb", 1e9},
        {"gib", 0x1p30}, {"t", 1e12}, {"tb", 1e12},    {"tib", 0x1p40}, {NULL, 0},
    };
    return parse_quantity(text, units, bytes);
}

bool ce_parse_duration(const char *text, uint64_t *seconds)
{
    static const struct unit units[] = {{"s", 1},     {"m", 60},     {"h", 3600},
                                        {"d", 86400}, {"w", 604800}, {NULL, 0}};
    return parse_quantity(text, units, seconds) && *seconds < (uint64_t)100 * 365 * 86400;
}

char *ce_format_size(struct ce_arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.95 && unit + 1 < CE_COUNT(units); unit++)
        value /= 1000;
    return ce_format(arena, "%.*f %s", unit ? 1 : 0, value, units[unit]);
}

char *ce_format_time(struct ce_arena *arena, int64_t time)
{
    time_t seconds = time / 1000000000;
    struct tm parts;
    char text[64] = "?";
    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &parts);
    return ce_copy(arena, text);
}

char *ce_plural(struct ce_arena *arena, uint64_t count, const char *one, const char *many)
{
    return ce_format(arena, "%" PRIu64 " %s", count, count == 1 ? one : many);
}

size_t ce_edit_distance(const char *a, const char *b)
{
    size_t row[64];
    size_t width = CE_MIN(strlen(b), CE_COUNT(row) - 1);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < CE_COUNT(row); i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = diagonal + (a[i] != b[j - 1]);
            diagonal = row[j];
            row[j] = CE_MIN(replaced, CE_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[width];
}

char *ce_nearest(struct ce_arena *arena, const char *typed, const struct ce_strings *candidates)
{
    size_t best = SIZE_MAX;
    CE_EACH (candidate, candidates)
        best = CE_MIN(best, ce_edit_distance(typed, *candidate));
    struct ce_strings nearest = {0};
    CE_EACH (candidate, candidates)
        if (nearest.count < 3 && ce_edit_distance(typed, *candidate) == best)
            ce_strings_add_once(arena, &nearest, *candidate);
    if (nearest.count < 2)
        return ce_join(arena, &nearest, "");
    const char *last = nearest.items[--nearest.count];
    return ce_format(arena, "%s or %s", ce_join(arena, &nearest, ", "), last);
}

char *ce_percent_encode(struct ce_arena *arena, const char *text, const char *keep)
{
    struct ce_buf buf = {0};
    for (const char *c = text; *c; c++) {
        bool letter = (*c | 0x20) >= 'a' && (*c | 0x20) <= 'z';
        if (letter || strchr("0123456789-._~", *c) || strchr(keep, *c))
            ce_buf_add_char(&buf, *c);
        else
            ce_buf_format(&buf, "%%%02X", (unsigned char)*c);
    }
    return ce_buf_finish(&buf, arena);
}

char *ce_percent_decode(struct ce_arena *arena, const char *text)
{
    struct ce_buf buf = {0};
    while (*text) {
        long byte = 0;
        if (*text == '%' && strspn(text + 1, "0123456789abcdefABCDEF") >= 2)
            byte = strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        ce_buf_add_char(&buf, (char)(byte ? byte : *text));
        text += byte ? 3 : 1;
    }
    return ce_buf_finish(&buf, arena);
}

const char *ce_skip_bom(const char *text)
{
    return ce_after(text, "\xEF\xBB\xBF") ? text + 3 : text;
}

uint32_t ce_utf8_next(const char **text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *c = (const unsigned char *)(*text)++;
    if (*c < 0xC0 || *c > 0xF4)
        return *c < 0x80 ? *c : CE_NOT_UTF8 + *c;
    size_t size = *c < 0xE0 ? 2 : *c < 0xF0 ? 3 : 4;
    uint32_t code = *c & (0x7Fu >> size);
    for (size_t i = 1; i < size; i++) {
        if ((c[i] & 0xC0) != 0x80)
            return CE_NOT_UTF8 + *c;
        code = code << 6 | (c[i] & 0x3Fu);
    }
    if (code < smallest[size] || code >= CE_NOT_UTF8 || (code >= 0xD800 && code <= 0xDFFF))
        return CE_NOT_UTF8 + *c;
    *text += size - 1;
    return code;
}

char *ce_valid_utf8(struct ce_arena *arena, const char *text)
{
    struct ce_buf buf = {0};
    while (*text) {
        const char *start = text;
        if (ce_utf8_next(&text) < CE_NOT_UTF8)
            ce_buf_add_bytes(&buf, start, (size_t)(text - start));
        else
            ce_buf_add(&buf, "\xEF\xBF\xBD");
    }
    return ce_buf_finish(&buf, arena);
}
