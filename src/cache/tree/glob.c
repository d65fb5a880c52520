#include "glob.h"

#include "cudaenv/core/text.h"

static uint32_t take_literal(const char **glob)
{
    *glob += (*glob)[0] == '\\' && (*glob)[1];
    return ce_utf8_next(glob);
}

/* Returns what follows the class at `glob`, or NULL when its "[" is never closed and so is plain
 * text. */
static const char *match_class(const char *glob, uint32_t character, bool *matched)
{
    bool negated = glob[1] == '!' || glob[1] == '^', found = false;
    glob += 1 + negated;
    do {
        if (!*glob)
            return NULL;
        uint32_t low = take_literal(&glob), high = low;
        if (glob[0] == '-' && glob[1] && glob[1] != ']') {
            glob++;
            high = take_literal(&glob);
        }
        found |= character >= low && character <= high;
    } while (*glob != ']');
    *matched = found != negated;
    return glob + 1;
}

static bool match_one(const char **glob, uint32_t character)
{
    bool matched = true;
    const char *after = **glob == '?'   ? *glob + 1
                        : **glob == '[' ? match_class(*glob, character, &matched)
                                        : NULL;
    if (!after)
        return **glob && take_literal(glob) == character;
    *glob = after;
    return matched;
}

/* Only the last "*" is ever gone back to, so the time is at most the product of the lengths. */
bool ce_glob_matches(const char *glob, const char *name)
{
    const char *after_star = NULL, *retry = NULL;
    while (*name) {
        if (*glob == '*') {
            after_star = ++glob;
            retry = name;
        } else if (!match_one(&glob, ce_utf8_next(&name))) {
            if (!after_star)
                return false;
            ce_utf8_next(&retry);
            glob = after_star;
            name = retry;
        }
    }
    return !glob[strspn(glob, "*")];
}

const char *ce_glob_literal(struct ce_arena *arena, const char *glob)
{
    char *literal = ce_alloc(arena, strlen(glob) + 1, 1), *end = literal;
    for (bool ignored; *glob; *end++ = *glob++) {
        if (*glob == '*' || *glob == '?' || (*glob == '[' && match_class(glob, 0, &ignored)))
            return NULL;
        glob += glob[0] == '\\' && glob[1];
    }
    return literal;
}

const char *ce_glob_escape(struct ce_arena *arena, const char *text)
{
    struct ce_buf glob = {0};
    for (; *text; text++) {
        if (strchr("*?[\\", *text))
            ce_buf_add_char(&glob, '\\');
        ce_buf_add_char(&glob, *text);
    }
    return ce_buf_finish(&glob, arena);
}
