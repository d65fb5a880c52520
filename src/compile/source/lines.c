#include "lines.h"

#include "cudaenv/core/text.h"

#include <stdlib.h>

#define RAW_DELIMITER_LIMIT 16

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool ce_is_identifier_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

const char *ce_find_identifier(const char *text, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = text; (at = strchr(at, *name)); at++)
        if ((at == text || !ce_is_identifier_char(at[-1])) && strncmp(at, name, size) == 0 &&
            !ce_is_identifier_char(at[size]))
            return at;
    return NULL;
}

struct ce_line_reader ce_line_reader_over(struct ce_arena *arena, char *text)
{
    return (struct ce_line_reader){
        .arena = arena, .next = text, .line = {.file = "", .spelling = ""}};
}

/* `quote` is the literal's opening quote. Returns what follows the literal, or NULL. */
static const char *skip_raw_string(const char *quote)
{
    size_t size = strcspn(quote + 1, "(");
    if (size > RAW_DELIMITER_LIMIT)
        return NULL;
    for (const char *at = quote + 1 + size; (at = strchr(at, ')')); at++)
        if (strncmp(at + 1, quote + 1, size) == 0 && at[1 + size] == '"')
            return at + size + 2;
    return NULL;
}

static const char *skip_literal(const char *quote)
{
    const char *at = quote + 1;
    for (; *at && *at != '\n' && *at != *quote; at++)
        if (at[0] == '\\' && at[1] && at[1] != '\n')
            at++;
    return *at == *quote ? at + 1 : at;
}

/* Skips an identifier with the raw string that it may begin, or a number with its separators. */
static const char *skip_word(const char *start)
{
    static const char *const raw_prefixes[] = {"R\"", "LR\"", "uR\"", "UR\"", "u8R\""};
    const char *at = start;
    while (ce_is_identifier_char(*at) ||
           (is_digit(*start) && (*at == '.' || (*at == '\'' && ce_is_identifier_char(at[1])))))
        at++;
    for (size_t i = 0; *at == '"' && i < CE_COUNT(raw_prefixes); i++)
        if (ce_after(start, raw_prefixes[i]))
            return skip_raw_string(at);
    return at;
}

const char *ce_skip_token(const char *at)
{
    if (*at == '"' || *at == '\'')
        return skip_literal(at);
    return ce_is_identifier_char(*at) ? skip_word(at) : at + 1;
}

const char *ce_file_name_in(const char *at, const char *end, const char *file)
{
    if (*at != '"')
        return NULL;
    bool is_stringized = ce_after(at, "\"\\\"");
    const char *name = at + (is_stringized ? 3 : 1), *rest = ce_after(name, file);
    return rest && ce_after(rest, is_stringized ? "\\\"\"" : "\"") == end ? name : NULL;
}

/* Lines inside a raw string can look like markers or be blank, so they must not be cut apart. */
static char *end_of_line(char *start)
{
    const char *at = start + strcspn(start, "\"\n");
    if (*at == '"')
        for (at = start; at && *at && *at != '\n';)
            at = ce_skip_token(at);
    return at ? start + (at - start) : NULL;
}

/* cl.exe's marker reads: #line NUMBER "FILE" */
static bool take_directive(struct ce_line_reader *reader)
{
    struct ce_line *line = &reader->line;
    char *rest;
    line->number = strtoull(line->text + strlen("#line "), &rest, 10);
    line->from_msvc = true;
    const char *name = ce_after(rest, " \"");
    size_t size = name ? strcspn(name, "\"") : 0;
    if (!name || name[size] != '"')
        return false;
    if (strncmp(line->spelling, name, size) != 0 || line->spelling[size]) {
        line->spelling = ce_copy_bytes(reader->arena, name, size);
        line->file = ce_replace(reader->arena, line->spelling, "\\\\", "/");
    }
    return true;
}

/* A marker reads: # NUMBER "FILE" FLAGS */
static bool take_marker(struct ce_line_reader *reader)
{
    struct ce_line *line = &reader->line;
    if (line->text[1] != ' ')
        return take_directive(reader);
    char *rest;
    line->number = strtoull(line->text + 2, &rest, 10);
    const char *name = ce_after(rest, " \"");
    size_t size = name ? strcspn(name, "\"\\") : 0;
    if (!name || name[size] != '"')
        return false;
    if (strncmp(line->file, name, size) != 0 || line->file[size])
        line->spelling = line->file = ce_copy_bytes(reader->arena, name, size);
    line->enters_file = strchr(name + size, '1');
    line->leaves_file = strchr(name + size, '2');
    line->in_system_header = strchr(name + size, '3');
    return true;
}

static enum ce_line_kind kind_of(const char *text)
{
    if (text[0] != '#')
        return text[strspn(text, " \t\r")] ? CE_LINE_CODE : CE_LINE_BLANK;
    if ((text[1] == ' ' && is_digit(text[2])) || ce_after(text, "#line "))
        return CE_LINE_MARKER;
    bool includes = ce_after(text, "#include") || ce_after(text, "#import");
    return includes ? CE_LINE_INCLUDE : CE_LINE_CODE;
}

bool ce_line_read(struct ce_line_reader *reader)
{
    struct ce_line *line = &reader->line;
    if (reader->failed || !*reader->next)
        return false;
    if (line->text && line->kind != CE_LINE_MARKER)
        for (const char *at = line->text; at; at = *at ? strchr(at + 1, '\n') : NULL)
            line->number++;
    char *end = end_of_line(reader->next);
    if (!end) {
        reader->failed = true;
        return false;
    }
    line->text = reader->next;
    line->size = (size_t)(end - reader->next);
    reader->next = *end ? end + 1 : end;
    *end = '\0';
    line->kind = kind_of(line->text);
    line->enters_file = line->leaves_file = false;
    reader->failed = line->kind == CE_LINE_MARKER && !take_marker(reader);
    return !reader->failed;
}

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
