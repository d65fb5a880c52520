#include "shell_words.h"

#include <string.h>

/* Each of these takes the text after an opening quote and returns the closing quote, or NULL. */

static const char *take_single_quoted(const char *at, struct ce_buf *word)
{
    const char *end = strchr(at, '\'');
    if (end)
        ce_buf_add_bytes(word, at, (size_t)(end - at));
    return end;
}

static const char *take_double_quoted(const char *at, struct ce_buf *word)
{
    for (; *at != '"'; at++) {
        if (!*at || *at == '$' || *at == '`')
            return NULL;
        if (at[0] == '\\' && at[1] && strchr("$`\"\\", at[1]))
            at++;
        ce_buf_add_char(word, *at);
    }
    return at;
}

/* Returns the end of the word, or NULL. */
static const char *take_word(const char *at, struct ce_buf *word)
{
    if (*at == '#' || *at == '~')
        return NULL;
    for (; *at && *at != ' ' && *at != '\t'; at++) {
        if (*at == '\'')
            at = take_single_quoted(at + 1, word);
        else if (*at == '"')
            at = take_double_quoted(at + 1, word);
        else if (at[0] == '\\' && at[1])
            ce_buf_add_char(word, *++at);
        else if (strchr("\\$`|&;<>()*?[{", *at))
            at = NULL;
        else
            ce_buf_add_char(word, *at);
        if (!at)
            return NULL;
    }
    return at;
}

bool ce_shell_words(struct ce_arena *arena, const char *command, struct ce_strings *words)
{
    *words = (struct ce_strings){0};
    for (const char *at = command; *(at += strspn(at, " \t"));) {
        struct ce_buf word = {0};
        at = take_word(at, &word);
        CE_PUSH(arena, words, ce_buf_finish(&word, arena));
        if (!at)
            return false;
    }
    return true;
}
