/* Reads a preprocessor's output line by line, follows its line markers, and scans its tokens. */
#ifndef CUDAENV_COMPILE_SOURCE_LINES_H
#define CUDAENV_COMPILE_SOURCE_LINES_H

#include "cudaenv/core/memory.h"

enum ce_line_kind {
    CE_LINE_BLANK,
    CE_LINE_CODE,
    CE_LINE_MARKER,
    CE_LINE_INCLUDE, /* The option -dI makes the preprocessor repeat each #include. */
};

struct ce_line {
    enum ce_line_kind kind;
    /* It has no final newline. A raw string literal that spans lines makes them all one line. */
    const char *text;
    size_t size;
    /* These give the position of a line of code, and for a marker that of the line after it. */
    const char *file;
    uint64_t number;
    /* cl.exe writes its markers as #line, with no flags, and with backslashes that are doubled.
     * Then `file` has slashes, and this is the name as a string literal has it. */
    const char *spelling;
    bool from_msvc;
    bool in_system_header;
    bool enters_file; /* These two are a marker's flags 1 and 2. */
    bool leaves_file;
};

struct ce_line_reader {
    struct ce_arena *arena;
    char *next;
    struct ce_line line;
    bool failed; /* A marker has a name with escapes, or a raw string has no end. */
};

/* The reader cuts `text` into lines in place. */
struct ce_line_reader ce_line_reader_over(struct ce_arena *arena, char *text);
/* Puts the next line in reader->line. Returns false at the end, and after a failure. */
bool ce_line_read(struct ce_line_reader *reader);

/* Returns what follows the identifier, number, literal or other character at `at`, which must not
 * be the end of the text. A literal ends with its line at the latest, except a raw string, which
 * gives NULL when it has no end. */
const char *ce_skip_token(const char *at);
bool ce_is_identifier_char(char c);
/* Returns the first place where `name` stands in `text` as a whole identifier, or NULL. */
const char *ce_find_identifier(const char *text, const char *name);

/* Returns where the name starts, if the token from `at` to `end` is what __FILE__ gives in that
 * file, or that made into a string once more. Otherwise it returns NULL. */
const char *ce_file_name_in(const char *at, const char *end, const char *file);

/* Finds inline assembly that makes the assembler read a file, which no line marker shows. It starts
 * zeroed, and is given the lines of code in order. */
struct ce_assembly_scanner {
    char recent[9]; /* These are the last characters of the string literals in a row. */
    bool reads_file;
};

/* Looks for .incbin and .include in any letter case, with escapes decoded and adjacent literals
 * joined. Any string counts, since a macro or a template can hand it to asm. */
void ce_assembly_scan(struct ce_assembly_scanner *scanner, const char *line);

#endif
