#include "assembly.h"

#include "cudaenv/core/text.h"
#include "lines.h"

#include <stdlib.h>

static void take_character(struct ce_assembly_scanner *scanner, char c)
{
    char *end = scanner->recent + sizeof scanner->recent;
    if (c == ' ' || c == '\t')
        return;
    memmove(scanner->recent, scanner->recent + 1, sizeof scanner->recent - 1);
    end[-1] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    scanner->reads_file |= !memcmp(end - 7, ".incbin", 7) || !memcmp(end - 9, ".include\"", 9);
}

/* `at` follows the backslash. Returns what follows the escape. */
static const char *take_escape(struct ce_assembly_scanner *scanner, const char *at)
{
    char *end;
    const char octal[] = {at[0], at[1], (char)(at[1] ? at[2] : 0), '\0'};
    if (*at == 'x') {
        take_character(scanner, (char)strtoul(at + 1, &end, 16));
        return end;
    }
    if (*at >= '0' && *at <= '7') {
        take_character(scanner, (char)strtoul(octal, &end, 8));
        return at + (end - octal);
    }
    take_character(scanner, (char)(*at == 't' ? '\t' : *at));
    return at + 1;
}

static void take_literal(struct ce_assembly_scanner *scanner, const char *at, const char *end)
{
    bool is_raw = *at != '"';
    at += is_raw ? strcspn(at, "(") + 1 : 1;
    while (is_raw && *end != ')')
        end--;
    while (at < end) {
        if (*at == '\\' && !is_raw)
            at = take_escape(scanner, at + 1);
        else
            take_character(scanner, *at++);
    }
}

void ce_assembly_scan(struct ce_assembly_scanner *scanner, const char *line)
{
    if (!strchr(line, '"'))
        line = ";";
    for (const char *at = line, *end; *at && (end = ce_skip_token(at)); at = end) {
        if (*at != '\'' && end - at > 1 && end[-1] == '"')
            take_literal(scanner, at, end - 1);
        else if (*at != ' ' && *at != '\t')
            memset(scanner->recent, 0, sizeof scanner->recent);
    }
}
