/* Text in the forms that people write: files that editors save, and commands with quotes. */
#ifndef CUDAENV_BASE_USER_TEXT_H
#define CUDAENV_BASE_USER_TEXT_H

#include "cudaenv/core/memory.h"

/* Gives the file's lines without a BOM or line endings. For UTF-16 and for a merge conflict, it
 * fails with a message that names the cause. */
bool ce_user_file_read(struct ce_arena *arena, const char *path, uint64_t limit,
                       struct ce_strings *lines, struct ce_error *err);
/* Returns the line without its "#" comment and without the white space around the rest. */
const char *ce_user_line_content(struct ce_arena *arena, const char *line);

enum ce_dialect {
    /* A command of sh. One that needs more of a shell than quoting is refused, such as one with a
     * variable, a pattern or a redirection. */
    CE_DIALECT_SH,
    /* A command that no shell will see, as AWS's tools read it. Only quotes and backslashes have a
     * meaning. */
    CE_DIALECT_AWS,
    /* The same on Windows, whose paths are full of backslashes that escape nothing. */
    CE_DIALECT_AWS_WINDOWS,
    /* An options file or a variable of nvcc. Line breaks separate words too, only double quotes
     * join them, and one may stay open. No text is refused. */
    CE_DIALECT_NVCC,
};

/* Splits the text into words, and takes away their quotes and escapes. Returns false for a quote
 * that is not closed, and for what the dialect refuses. */
bool ce_split_words(struct ce_arena *arena, const char *text, enum ce_dialect dialect,
                    struct ce_strings *words);

#endif
