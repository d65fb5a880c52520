#include "../unit.h"

#include "compile/nvcc/module_id.h"
#include "compile/source/conditions.h"
#include "compile/source/lines.h"

/* Gives a letter for each line's kind, with the position after each line of code. */
static const char *describe_lines(struct ce_arena *arena, const char *text)
{
    struct ce_line_reader reader = ce_line_reader_over(arena, ce_copy(arena, text));
    struct ce_buf kinds = {0};
    while (ce_line_read(&reader)) {
        ce_buf_add_char(&kinds, "_CMI"[reader.line.kind]);
        if (reader.line.kind == CE_LINE_CODE)
            ce_buf_format(&kinds, "(%s:%u)", reader.line.file, (unsigned)reader.line.number);
    }
    ce_buf_add(&kinds, reader.failed ? "!" : "");
    return ce_buf_finish(&kinds, arena);
}

TEST(lines_follow_markers_and_keep_raw_strings_whole)
{
    static const char *const cases[][2] = {
        {"# 7 \"a\" 1 3\n\n  \nx\n#include <b>\n#pragma once", "M__C(a:9)IC(a:11)"},
        {"# 1 \"a\"\nu8R\"x(\n# 5 \"b\"\n)\"\n)x\";\ny", "MC(a:1)C(a:5)"},
        {"# 1 \"a\"\nf(\"R\"(1), '\"', ERR\"(\", 1'0, \"\\\"R\");\ny", "MC(a:1)C(a:2)"},
        {"# 1 \"a\\\\b\"\nx", "!"},
        {"R\"(\n", "!"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(describe_lines(arena, cases[i][0]), cases[i][1]));
}

static const char *describe_conditions(struct ce_arena *arena, const char *text)
{
    struct ce_conditions conditions = {0};
    struct ce_strings operands = {0};
    ce_conditions_add(arena, &conditions, text);
    bool decided = ce_conditions_headers(arena, &conditions, &operands);
    return decided ? ce_join(arena, &operands, " ") : "undecided";
}

TEST(conditions_give_the_headers_that_were_asked_for)
{
    static const char *const cases[][2] = {
        {"#if defined(__has_include) && __has_include ( <a/b.h> )", "<a/b.h"},
        {"\xEF\xBB\xBF # /**/ elif 1 && \\\r\n __has_include_next(\"a\")\r\n", "\"a"},
        {"#if B(<b>)\n#define B(x) A(x)\n#define A(...) __has_include(__VA_ARGS__)", "<b"},
        {"#define ALIAS __has_include\n#if ALIAS(<c>)", "<c"},
        {"#define __has_include(x) 0\n#endif // __has_include(x)\n#if __TIMESIZE", ""},
        {"#if __has_include(NAME)", "undecided"},
        {"#define FOUND __has_include(NAME)", "undecided"},
        {"#define HAS(x) __has_include(<x.h>)", "undecided"},
        {"#define HAS(x) __has_include(x)\n#if HAS(NAME)", "undecided"},
        {"#define D d\n#if __has_include(<D/a>)", "<D/a"},
        {"%:if __has_\\\ninclude(<a>)\r#if __has_include(<b>)", "<a <b"},
        {"/* #if __has_include(A) __DATE__\n*/ s = R\"(\n#if __has_include(B)\n)\";", ""},
        {"s = \"/*\"; // /*\n#error don't\n#if __has_include(<a>)\n/**/", "<a"},
        {"#define D d\n#define HAS(x) __has_include(x)\n#if HAS(<D/a>)", "undecided"},
        {"#define D d\n#if ID(__has_include(<D/a>))", "undecided"},
        {"#define D d\n#define FOUND __has_include(<D/a>)", "undecided"},
        {"#if APPLY(__has_include, <a>)", "undecided"},
        {"#pragma GCC dependency \"parser.y\"", "undecided"},
        {"char t[] = __TIME__;", "undecided"},
        {"char t[] = CAT(__TIMES, TAMP__);", "undecided"},
        {"#if CAT(__has_, include)(<a>)", "undecided"},
        {"#define TRAIT(x) __has_##x\nint __DATA, a__TIME__;", ""},
        {"#embed \"data\"", "undecided"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(describe_conditions(arena, cases[i][0]), cases[i][1]));
}

TEST(assembly_that_reads_a_file_is_found_in_any_spelling)
{
    static const struct {
        const char *first, *second;
        bool reads_file;
    } cases[] = {
        {"asm(\".IncBin \\\"a\\\"\");", "", true},
        {"asm(\".inc\"", "  \"bin a\");", true},
        {"asm(\"\\056in\\x63\" \"bin\");", "", true},
        {"asm(R\"x(.include\t\"a\")x\");", "", true},
        {"f(\".inc\", \"bin\"); a.incbin(\"\"); b.include(\"a\");", "", false},
        {"s = \"#include \\\"a\\\"\"; t = \"a.includes\"; '\"'", "\"", false},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++) {
        struct ce_assembly_scanner scanner = {0};
        ce_assembly_scan(&scanner, cases[i].first);
        ce_assembly_scan(&scanner, cases[i].second);
        EXPECT(scanner.reads_file == cases[i].reads_file);
    }
}

TEST(a_module_id_is_replaced_only_where_it_stands_whole)
{
    const char *old_id = "_11111111_4_a_cu_f", *new_id = "_22222222_4_a_cu_g";
    struct ce_bytes text = {"x_11111111_4_a_cu_f1k", 21}, cut = {"x_11111111_4_a", 14};
    EXPECT(!ce_module_id_replace(arena, old_id, "_22222222_4_a_cu_longer", &text));
    EXPECT(!ce_module_id_replace(arena, old_id, new_id, &cut));
    EXPECT(ce_module_id_replace(arena, old_id, new_id, &text));
    EXPECT(ce_equal(text.data, "x_22222222_4_a_cu_g1k"));
}

TEST(a_random_module_id_is_told_from_a_named_one)
{
    EXPECT(ce_module_id_is_random("_64c3d07d_4_r_cu_9003fecc_3557"));
    EXPECT(!ce_module_id_is_random("_64c3d07d_4_r_cu_90031234"));
    EXPECT(!ce_module_id_is_random("_11b1d83e_4_d_cu__Z1kPi"));
    EXPECT(!ce_module_id_is_random(""));
}
