#include "../../unit.h"

#include "cache/tree/patterns.h"

/* The patterns are separated by spaces, and the working directory is /w. */
static struct ce_patterns parse(struct ce_arena *arena, const char *words)
{
    struct ce_strings lines = ce_words(arena, words, " ");
    struct ce_patterns patterns;
    struct ce_error err;
    EXPECT(ce_patterns_parse(arena, "/w", &lines, &patterns, &err));
    return patterns;
}

static bool selects(struct ce_arena *arena, const char *words, const char *path)
{
    struct ce_patterns patterns = parse(arena, words);
    return ce_patterns_match(&patterns, path, false).selected;
}

TEST(globs_count_characters_and_not_bytes)
{
    EXPECT(ce_glob_matches("?.o", "é.o") && !ce_glob_matches("??.o", "é.o"));
    EXPECT(ce_glob_matches("[à-ü]", "é") && !ce_glob_matches("[a-z]", "é"));
}

TEST(an_unclosed_bracket_is_plain_text)
{
    EXPECT(ce_glob_matches("a[b", "a[b") && ce_equal(ce_glob_literal(arena, "a[b"), "a[b"));
    EXPECT(!ce_glob_literal(arena, "a[b]"));
}

TEST(spellings_of_one_path_are_stored_alike)
{
    struct ce_patterns patterns = parse(arena, "build ./build/ /w/build x/../build build//.");
    EXPECT(patterns.count == 5);
    CE_EACH (pattern, &patterns)
        EXPECT(ce_equal(pattern->text, "./build") && ce_equal(pattern->base, "/w/build"));
}

TEST(the_last_pattern_that_covers_a_path_decides)
{
    EXPECT(selects(arena, "b", "/w/b/x/y") && !selects(arena, "b", "/w/bx"));
    EXPECT(!selects(arena, "b !b/x", "/w/b/x/y") && selects(arena, "!b/x b", "/w/b/x/y"));
    EXPECT(selects(arena, "b !b/x b/x/y", "/w/b/x/y") && selects(arena, "!!b", "/w/b"));
}

TEST(a_double_star_matches_any_number_of_names)
{
    EXPECT(selects(arena, "**/*.o", "/w/a.o") && selects(arena, "**/*.o", "/w/x/y/a.o"));
    EXPECT(!selects(arena, "*/*.o", "/w/a.o") && !selects(arena, "*/*.o", "/w/x/y/a.o"));
}

TEST(a_final_slash_after_a_wildcard_matches_only_folders)
{
    EXPECT(!selects(arena, "b/*/", "/w/b/x") && selects(arena, "b/*/", "/w/b/x/y"));
}

TEST(a_walk_enters_only_folders_that_lead_on)
{
    struct ce_patterns patterns = parse(arena, "a/*/lib !a/old");
    EXPECT(ce_patterns_match(&patterns, "/w/a/new", true).leads_on);
    EXPECT(!ce_patterns_match(&patterns, "/w/a/new/doc", true).leads_on);
    EXPECT(!ce_patterns_match(&patterns, "/w/a/old", true).leads_on);
}

TEST(a_link_is_held_only_where_it_surely_stays_inside)
{
    struct ce_patterns patterns = parse(arena, "b c");
    EXPECT(ce_patterns_hold_link(&patterns, "/w/b/l", "../c/x"));
    EXPECT(ce_patterns_hold_link(&patterns, "/w/b/l", "/w/b/x"));
    EXPECT(!ce_patterns_hold_link(&patterns, "/w/b/l", "../d"));
    EXPECT(!ce_patterns_hold_link(&patterns, "/w/b/l", "x/../y"));
}

PROPERTY(a_stored_pattern_parses_to_itself)
{
    const char *line = ce_format(arena, "a%s", random_text(arena, "ab/*?[]\\", 10));
    struct ce_patterns typed = parse(arena, line), stored = parse(arena, typed.items->text);
    EXPECT(ce_equal(stored.items->text, typed.items->text));
    EXPECT(ce_equal(stored.items->base, typed.items->base));
}
