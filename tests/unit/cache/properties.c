#include "../unit.h"

#include <fnmatch.h>

#include "cache/format/chunker.h"
#include "cache/tree/glob.h"
#include "cudaenv/base/encoding.h"

PROPERTY(globs_match_as_fnmatch_does)
{
    static const char *const parts[] = {"a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]", "\\*"};
    const char *glob = "", *name = random_text(arena, "aabc.*", 5);
    for (unsigned count = random_below(5); count--;)
        glob = ce_format(arena, "%s%s", glob, parts[random_below(CE_COUNT(parts))]);
    EXPECT(ce_glob_matches(glob, name) == (fnmatch(glob, name, 0) == 0));
}

PROPERTY(an_escaped_name_is_a_glob_for_itself)
{
    const char *name = random_text(arena, "a*?[]\\!-", 8), *glob = ce_glob_escape(arena, name);
    const char *literal = ce_glob_literal(arena, glob);
    EXPECT(ce_glob_matches(glob, name) && literal && ce_equal(literal, name));
}

PROPERTY(sealed_values_read_back_unless_a_bit_flips)
{
    struct ce_buf bytes = {0};
    int64_t number = (int64_t)((uint64_t)random_below(1u << 31) << random_below(34));
    const char *text = random_text(arena, "ab\xff", 200);
    ce_put_signed(&bytes, number);
    ce_put_text(&bytes, text);
    ce_put_checksum(&bytes);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    EXPECT(ce_take_signed(&cursor) == number && ce_equal(ce_take_text(&cursor, arena, 200), text));
    EXPECT(!cursor.bad && !ce_cursor_left(&cursor));
    ((unsigned char *)bytes.data)[random_below((unsigned)bytes.size)] ^=
        (unsigned char)(1 << random_below(8));
    EXPECT(ce_cursor_over_checksummed(bytes.data, bytes.size).bad);
    ce_buf_free(&bytes);
}

PROPERTY(a_cut_follows_the_content)
{
    (void)arena;
    static unsigned char bytes[2 * CE_CHUNK_MOST];
    static bool filled;
    for (size_t i = 0; !filled && i < sizeof bytes; i++)
        bytes[i] = (unsigned char)random_below(256);
    filled = true;
    const unsigned char *start = bytes + random_below(CE_CHUNK_MOST - 1);
    size_t length = ce_chunk_length(start, CE_CHUNK_MOST);
    EXPECT(length > CE_CHUNK_LEAST && length <= CE_CHUNK_MOST);
    if (length > CE_CHUNK_LEAST + 1 && length < CE_CHUNK_MOST)
        EXPECT(ce_chunk_length(start + 1, CE_CHUNK_MOST) == length - 1);
}
