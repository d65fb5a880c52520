#include "secrets.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

#include <ctype.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define SECRET_KEY_START "cudaenv-secret-1:"
#define LONGEST_PLAIN_WORD 20
#define LONGEST_NUMBER 10
/* A shorter secret could be an ordinary word of the message. */
#define SHORTEST_SECRET 6

static char *const *arguments;

void secrets_note_arguments(char *const *words)
{
    arguments = words;
}

/* Some values are quoted in lower case. */
static size_t common_start(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && tolower((unsigned char)a[size]) == tolower((unsigned char)b[size]))
        size++;
    return size;
}

/* A message may quote only the start of a long text, so this takes any start of `given` that is at
 * least `least` bytes long. */
static const char *replace_starts(struct ce_arena *arena, const char *text, const char *given,
                                  size_t least, const char *shown)
{
    struct ce_buf result = {0};
    while (*text) {
        size_t size = common_start(text, given);
        if (size >= least)
            ce_buf_add(&result, shown);
        else
            ce_buf_add_char(&result, *text);
        text += size >= least ? size : 1;
    }
    return ce_buf_finish(&result, arena);
}

/* Knowing the whole of what was given tells where an address ends, also if it has spaces or lacks a
 * scheme. */
static const char *hide_given(struct ce_arena *arena, const char *text, const char *given)
{
    const char *key = strstr(given, SECRET_KEY_START);
    if (key)
        return replace_starts(arena, text, key, strlen(SECRET_KEY_START) + 1, CE_HIDDEN);
    if (!ce_looks_like_address(given) || strlen(given) < SHORTEST_SECRET)
        return text;
    const char *shown = ce_redact_address(arena, given);
    /* Other addresses start in the same way, so a match must reach well into what is hidden. */
    size_t least = common_start(given, shown) + 2 * (size_t)SHORTEST_SECRET;
    return replace_starts(arena, text, given, CE_MIN(least, strlen(given)), shown);
}

static const char *hide_variables(struct ce_arena *arena, const char *text)
{
    static const char *const secrets[] = {"CUDAENV_CACHE_TOKEN",   "CUDAENV_CACHE_PASSWORD",
                                          "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                          "ACTIONS_RUNTIME_TOKEN", "GITHUB_TOKEN"};
    for (size_t i = 0; i < CE_COUNT(secrets); i++) {
        const char *value = ce_os_variable(secrets[i]);
        size_t size = value ? strlen(value = ce_trim(arena, value)) : 0;
        if (size >= SHORTEST_SECRET)
            text = replace_starts(arena, text, value, CE_MIN(size, LONGEST_PLAIN_WORD), CE_HIDDEN);
    }
    struct ce_strings environment = ce_os_environment(arena);
    CE_EACH (variable, &environment)
        if ((ce_after(*variable, "CUDAENV_") || ce_after(*variable, "AWS_")) &&
            strchr(*variable, '='))
            text = hide_given(arena, text, strchr(*variable, '=') + 1);
    return text;
}

const char *secrets_hide(struct ce_arena *arena, const char *text, bool is_error)
{
    for (char *const *word = arguments; word && *word; word++) {
        const char *equals = **word == '-' ? strchr(*word, '=') : NULL;
        const char *value = equals ? equals + 1 : *word;
        /* A key such as image:1@a looks like an address too, and is in its place unless it fails.
         */
        if (is_error || strstr(value, "://"))
            text = hide_given(arena, text, value);
    }
    return ce_redact_text(arena, hide_variables(arena, text));
}

/* This takes a version, a size or a time. */
static bool is_number(const char *word)
{
    size_t digits = strspn(word, "0123456789."), unit = strspn(word + digits, LOWER "KMGTB");
    return digits && digits <= LONGEST_NUMBER && unit <= strlen("MiB") && !word[digits + unit];
}

const char *secrets_show_stray(struct ce_arena *arena, const char *word)
{
    bool plain = strlen(word) <= LONGEST_PLAIN_WORD && !word[strspn(word, LOWER "-")];
    if (plain || is_number(word) || ce_type_of(word) != CE_ABSENT)
        return word;
    const char *shown = ce_redact_address(arena, word), *host = strstr(shown, "://");
    if (!host)
        return CE_HIDDEN;
    host += strlen("://");
    return ce_copy_bytes(arena, shown, (size_t)(host - shown) + strcspn(host, "/"));
}
