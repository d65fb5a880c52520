/* Strings. Every result belongs to the arena that was passed in. White space and letter case are
 * those of ASCII, whatever the locale. */
#ifndef CUDAENV_CORE_TEXT_H
#define CUDAENV_CORE_TEXT_H

#include "cudaenv/core/memory.h"

#include <string.h>

static inline bool ce_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* Returns what follows `prefix` in `text`, or NULL when `text` does not start with it. */
const char *ce_after(const char *text, const char *prefix);
bool ce_ends_with(const char *text, const char *suffix);
/* Says whether `text` starts with one of the prefixes in a list that ends with NULL. */
bool ce_has_prefix(const char *text, const char *const *prefixes);
#define CE_HAS_PREFIX(text, ...) ce_has_prefix(text, (const char *const[]){__VA_ARGS__, NULL})
/* Says whether `text` equals one of the names in such a list. */
bool ce_is_one_of(const char *text, const char *const *names);
#define CE_IS_ONE_OF(text, ...) ce_is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

char *ce_copy(struct ce_arena *arena, const char *text);
char *ce_copy_bytes(struct ce_arena *arena, const char *text, size_t size);
char *ce_format(struct ce_arena *arena, const char *format, ...) CE_PRINTF(2, 3);
char *ce_trim(struct ce_arena *arena, const char *text);
char *ce_lower(struct ce_arena *arena, const char *text);
char *ce_replace(struct ce_arena *arena, const char *text, const char *from, const char *to);

/* Splits at each separator and keeps empty fields, so that ce_join undoes it. */
struct ce_strings ce_split(struct ce_arena *arena, const char *text, char separator);
/* Splits at any character of `separators`, and drops empty fields. */
struct ce_strings ce_words(struct ce_arena *arena, const char *text, const char *separators);
char *ce_join(struct ce_arena *arena, const struct ce_strings *strings, const char *separator);
bool ce_strings_has(const struct ce_strings *strings, const char *text);
void ce_strings_add_once(struct ce_arena *arena, struct ce_strings *strings, const char *text);
void ce_strings_sort(struct ce_strings *strings);

/* Accepts only decimal digits, and fails on overflow. */
bool ce_parse_u64(const char *text, uint64_t *value);
/* Accepts a size such as 20G, 1.5GB or 512MiB. K, M, G and T are decimal unless "iB" follows. */
bool ce_parse_size(const char *text, uint64_t *bytes);
/* Accepts a duration such as 30d, 12h, 2w, 90m or 45s. */
bool ce_parse_duration(const char *text, uint64_t *seconds);
/* Returns text such as "49.2 MB", in the decimal units that download sizes are quoted in. */
char *ce_format_size(struct ce_arena *arena, uint64_t bytes);
/* Returns the count with the words that suit it, as in "1 entry" and "2 entries". */
char *ce_plural(struct ce_arena *arena, uint64_t count, const char *one, const char *many);
/* Formats nanoseconds since 1970 in UTC, as in "2026-01-31 14:05:09". */
char *ce_format_time(struct ce_arena *arena, int64_t time);
/* Returns the Levenshtein distance over the first 63 bytes, since no name that we suggest is
 * longer. */
size_t ce_edit_distance(const char *a, const char *b);
/* Returns up to three candidates that are most like `typed`, written as "a, b or c". */
char *ce_nearest(struct ce_arena *arena, const char *typed, const struct ce_strings *candidates);

/* Writes every byte as %XX except letters, digits, "-._~" and those in `keep`. */
char *ce_percent_encode(struct ce_arena *arena, const char *text, const char *keep);
/* Undoes percent-encoding. A % without two hex digits after it, and %00, stay as they are. */
char *ce_percent_decode(struct ce_arena *arena, const char *text);

/* Returns what follows UTF-8's byte order mark, or the whole text when it has none. */
const char *ce_skip_bom(const char *text);
#define CE_NOT_UTF8 0x110000u
/* Steps over one character and returns its code point. A byte that is not part of valid UTF-8 is a
 * character by itself, whose code is CE_NOT_UTF8 plus the byte. */
uint32_t ce_utf8_next(const char **text);
/* Replaces each byte that is not part of valid UTF-8 with U+FFFD, as JSON and XML need. */
char *ce_valid_utf8(struct ce_arena *arena, const char *text);

#endif
