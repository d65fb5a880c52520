/* The compile cache's records, which can come from a remote, and the text that it scans. */
#include "fuzz.h"

#include "compile/record/records.h"
#include "compile/source/conditions.h"
#include "compile/source/lines.h"

/* What was decoded must encode to bytes that decode, and then encode to the same bytes. */
#define REQUIRE_ROUND_TRIP(encode, decode)                                                         \
    do {                                                                                           \
        struct ce_buf record = {0};                                                                \
        encode;                                                                                    \
        size_t first_size = record.size;                                                           \
        const char *first = ce_buf_finish(&record, arena);                                         \
        struct ce_cursor again = ce_cursor_over(first, first_size);                                \
        REQUIRE(decode);                                                                           \
        encode;                                                                                    \
        REQUIRE(record.size == first_size && !memcmp(record.data, first, first_size));             \
        ce_buf_free(&record);                                                                      \
    } while (0)

TARGET(compile_records, "\2a\0\1\2b\0\1\0\1\0\1\0")
{
    struct ce_roots roots = {0};
    struct ce_history history;
    struct ce_compile_result result;
    struct ce_action_result step;
    struct ce_candidate candidate;
    const struct ce_cursor whole = ce_cursor_over(data, size);
    struct ce_cursor records[] = {whole, whole, whole};
    CE_PUSH(arena, &roots, (struct ce_root){"/root", false});
    if (ce_history_decode(arena, &records[0], &history))
        REQUIRE_ROUND_TRIP(ce_history_encode(&record, &history),
                           ce_history_decode(arena, &again, &history));
    if (ce_compile_result_decode(&records[1], &result))
        REQUIRE_ROUND_TRIP(ce_compile_result_encode(&record, &result),
                           ce_compile_result_decode(&again, &result));
    if (ce_action_result_decode(&records[2], &step))
        REQUIRE_ROUND_TRIP(ce_action_result_encode(&record, &step),
                           ce_action_result_decode(&again, &step));
    ce_candidate_decode(arena, &roots, (struct ce_bytes){data, size}, &candidate);
}

TARGET(compile_source, "# 1 \"a\" 1\n#define H(x) __has_include(x)\n#if H(<a>)\nR\"(\n)\" 1'0\n")
{
    char *text = ce_copy_bytes(arena, data, size);
    struct ce_conditions conditions = {0};
    struct ce_strings operands = {0};
    ce_conditions_add(arena, &conditions, text);
    ce_conditions_headers(arena, &conditions, &operands);
    struct ce_line_reader reader = ce_line_reader_over(arena, text);
    struct ce_assembly_scanner assembly = {0};
    while (ce_line_read(&reader)) {
        REQUIRE(strlen(reader.line.text) == reader.line.size);
        ce_assembly_scan(&assembly, reader.line.text);
    }
}
