#include "cudaenv/base/user_text.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

bool ce_user_file_read(struct ce_arena *arena, const char *path, uint64_t limit,
                       struct ce_strings *lines, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path, limit, &bytes, err);
    size_t size = bytes.size;
    const char *text = ce_buf_finish(&bytes, arena);
    if (!ok)
        return false;
    if (strlen(text) != size) {
        ce_error_set(err, CE_FAILED, "%s is in UTF-16, or is not text", path);
        return ce_hint(err, "save it as UTF-8; Windows PowerShell's '>' writes UTF-16");
    }
    text = ce_skip_bom(text);
    *lines =
        ce_split(arena, ce_replace(arena, ce_replace(arena, text, "\r\n", "\n"), "\r", "\n"), '\n');
    for (size_t i = 0; i < lines->count; i++) {
        if (ce_after(lines->items[i], "<<<<<<<") || ce_after(lines->items[i], ">>>>>>>")) {
            ce_error_set(err, CE_FAILED, "%s has a merge conflict at line %zu", path, i + 1);
            return ce_hint(err, "resolve the conflict");
        }
    }
    return true;
}

const char *ce_user_line_content(struct ce_arena *arena, const char *line)
{
    return ce_trim(arena, ce_copy_bytes(arena, line, strcspn(line, "#")));
}

/* Each member is a set of characters. */
struct dialect {
    const char *spaces;
    const char *quotes;
    const char *escapes;
    const char *escaped_in_quotes; /* Between double quotes, only these; NULL stands for all. */
    const char *refused;
    const char *refused_in_quotes;
    const char *refused_first;
    bool allows_open_quote;
};

static const struct dialect dialects[] = {
    [CE_DIALECT_SH] = {.spaces = " \t",
                       .quotes = "\"'",
                       .escapes = "\\",
                       .escaped_in_quotes = "$`\"\\",
                       .refused = "\\$`|&;<>()*?[{",
                       .refused_in_quotes = "$`",
                       .refused_first = "#~"},
    [CE_DIALECT_AWS] = {.spaces = " \t",
                        .quotes = "\"'",
                        .escapes = "\\",
                        .escaped_in_quotes = "\"\\"},
    [CE_DIALECT_AWS_WINDOWS] = {.spaces = " \t", .quotes = "\"'"},
    [CE_DIALECT_NVCC] = {.spaces = " \t\r\n",
                         .quotes = "\"",
                         .escapes = "\\",
                         .allows_open_quote = true},
};

static bool is_one_of(char c, const char *set)
{
    return set && strchr(set, c);
}

static bool is_escape(const struct dialect *dialect, char quote, const char *at)
{
    return is_one_of(at[0], dialect->escapes) && at[1] && quote != '\'' &&
           (!quote || !dialect->escaped_in_quotes || strchr(dialect->escaped_in_quotes, at[1]));
}

/* Returns the end of the word, or NULL. */
static const char *take_word(const struct dialect *dialect, const char *at, struct ce_buf *word)
{
    char quote = 0;
    if (is_one_of(*at, dialect->refused_first))
        return NULL;
    for (; *at && (quote || !is_one_of(*at, dialect->spaces)); at++) {
        if (is_escape(dialect, quote, at))
            ce_buf_add_char(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && is_one_of(*at, dialect->quotes))
            quote = *at;
        else if (quote != '\'' &&
                 is_one_of(*at, quote ? dialect->refused_in_quotes : dialect->refused))
            return NULL;
        else
            ce_buf_add_char(word, *at);
    }
    return quote && !dialect->allows_open_quote ? NULL : at;
}

bool ce_split_words(struct ce_arena *arena, const char *text, enum ce_dialect dialect,
                    struct ce_strings *words)
{
    *words = (struct ce_strings){0};
    while (text && *(text += strspn(text, dialects[dialect].spaces))) {
        struct ce_buf word = {0};
        text = take_word(&dialects[dialect], text, &word);
        CE_PUSH(arena, words, ce_buf_finish(&word, arena));
    }
    return text != NULL;
}
