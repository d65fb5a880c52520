#include "../unit.h"

#include "cudaenv/base/user_text.h"

/* Returns the words with "|" between them, or "refused". */
static const char *split(struct ce_arena *arena, enum ce_dialect dialect, const char *text)
{
    struct ce_strings words;
    return ce_split_words(arena, text, dialect, &words) ? ce_join(arena, &words, "|") : "refused";
}

TEST(sh_words_follow_quotes_and_refuse_expansions)
{
    EXPECT(ce_equal(split(arena, CE_DIALECT_SH, "a  -D \"S=\\\"b c\\\"\" '$x'y -I\"\" d\\ e"),
                    "a|-D|S=\"b c\"|$xy|-I|d e"));
    EXPECT(ce_equal(split(arena, CE_DIALECT_SH, "\"\\a\\$\" '\\' a#~ ''"), "\\a$|\\|a#~|"));
    const char *refused[] = {"a $b", "a \"$b\"", "`a`", "a > b", "*.c",
                             "'a",   "\"a",      "a\\", "~",     "#"};
    for (size_t i = 0; i < CE_COUNT(refused); i++)
        EXPECT(ce_equal(split(arena, CE_DIALECT_SH, refused[i]), "refused"));
}

TEST(aws_words_expand_nothing_and_keep_the_backslashes_of_windows)
{
    const char *command = "a\\b \"c\\$ \\\\\" '$d *' e\\";
    EXPECT(ce_equal(split(arena, CE_DIALECT_AWS, command), "ab|c\\$ \\|$d *|e\\"));
    EXPECT(ce_equal(split(arena, CE_DIALECT_AWS_WINDOWS, command), "a\\b|c\\$ \\\\|$d *|e\\"));
    EXPECT(ce_equal(split(arena, CE_DIALECT_AWS, "a 'b"), "refused"));
}

TEST(nvcc_words_span_lines_and_know_only_double_quotes)
{
    EXPECT(ce_equal(split(arena, CE_DIALECT_NVCC, "-I\"a b\"\r\n'c d' \"\\e\" \"f g"),
                    "-Ia b|'c|d'|e|f g"));
}
