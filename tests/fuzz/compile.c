/* The compile cache's records, which can come from a remote, and the text that it scans. */
#include "fuzz.h"

#include "compile/record/records.h"
#include "compile/source/conditions.h"
#include "compile/source/lines.h"

TARGET(compile_records, "\2a\0\1\2b\0\1\0\1\0\1\0")
{
    struct ce_roots roots = {0};
    struct ce_manifest manifest;
    struct ce_compile_result result;
    struct ce_step_result step;
    struct ce_direct_entry entry;
    const struct ce_cursor whole = ce_cursor_over(data, size);
    struct ce_cursor records[] = {whole, whole, whole};
    CE_PUSH(arena, &roots, (struct ce_root){"/root", false});
    ce_manifest_decode(arena, &records[0], &manifest);
    ce_compile_result_decode(&records[1], &result);
    ce_step_result_decode(&records[2], &step);
    ce_direct_entry_decode(arena, &roots, (struct ce_bytes){data, size}, &entry);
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
