#include "listing.h"

#include "compile/call/options.h"
#include "cudaenv/core/text.h"
#include "lines.h"

#define NESTING_LIMIT 128
#define CALL_DEPTH_LIMIT 16

struct reader {
    struct ce_arena arena;
    const char *listing;
    bool is_relocatable;
    struct ce_map parameters; /* These have been followed, or are being followed. */
    unsigned depth;
};

/* A piece of the listing. */
struct token {
    const char *start;
    const char *end;
};

/* Returns the first token from `at` on, past spaces and directives. At the end it is empty. */
static struct token next_token(const char *at)
{
    for (at += strspn(at, " \n"); *at == '#'; at += strspn(at, " \n"))
        at += strcspn(at, "\n");
    const char *end = *at ? ce_skip_token(at) : at;
    return end ? (struct token){at, end} : (struct token){"", ""};
}

#define EACH_TOKEN(token, from)                                                                    \
    for (struct token token = next_token(from); *(token).start; (token) = next_token((token).end))

static bool are_equal(struct token a, struct token b)
{
    return a.end - a.start == b.end - b.start &&
           !memcmp(a.start, b.start, (size_t)(a.end - a.start));
}

static const char *start_of_line(const char *text, const char *at)
{
    while (at > text && at[-1] != '\n')
        at--;
    return at;
}

/* Line markers may break a statement. */
static const char *start_of_statement(const char *listing, const char *at)
{
    const char *start = start_of_line(listing, at);
    while (start > listing) {
        const char *before = start_of_line(listing, start - 1), *last = start - 1;
        while (last > before && last[-1] == ' ')
            last--;
        if (*before != '#' && last > before && strchr(";{}", last[-1]))
            break;
        start = before;
    }
    return start;
}

/* Where an operand stands. */
struct place {
    struct token callee; /* It is zeroed outside any call. */
    unsigned argument;
    bool is_altered; /* An operator other than a cast comes before it, there. */
    bool opens_call;
    struct token temporary; /* It is assigned to this one, if that is set. */
};

/* Says whether the parenthesis ends a cast to void or to a pointer, and not a function's address.
 */
static bool ends_cast(const char *listing, const char *closing)
{
    return closing - listing > 5 &&
           (closing[-1] == '*' || ce_after(closing - 2, "[]") || ce_after(closing - 5, "(void"));
}

/* Returns false for an expression that is nested too deeply. */
static bool find_place(const char *listing, const char *operand, struct place *found)
{
    struct place places[NESTING_LIMIT] = {0}, *place = places;
    struct token before = {"", ""};
    EACH_TOKEN (token, start_of_statement(listing, operand)) {
        char first = *token.start;
        if (token.start >= operand)
            break;
        if (first == '(') {
            if (++place == places + NESTING_LIMIT)
                return false;
            bool is_call = before.end == token.start && ce_is_identifier_char(*before.start);
            *place = is_call ? (struct place){.callee = before} : place[-1];
            place->opens_call = is_call;
            place->is_altered |= *before.start == ')' && !ends_cast(listing, before.start);
        } else if (first == ')' && place > places) {
            place--;
        } else if (first == ',' && place->opens_call) {
            *place = (struct place){place->callee, place->argument + 1, .opens_call = true};
        } else if (strchr(";{}", first)) {
            *(place = places) = (struct place){0};
        } else if (first == '=' && ce_after(before.start, "__T") && *token.end == ' ') {
            place->temporary = before;
        } else if (strchr("+-/%&|^~!<>=?:", first) || ce_after(token.start, "return ") ||
                   (first == '[' && *token.end != ']')) {
            place->is_altered = true;
        }
        before = token;
    }
    *found = *place;
    return true;
}

/* Returns the body of the function, or NULL. `parameter` gets the name of that one, if it has one.
 */
static const char *find_body(const char *listing, const char *name, unsigned index,
                             struct token *parameter)
{
    for (const char *at = listing; (at = strstr(at, name)); at++) {
        unsigned depth = 0, commas = 0;
        *parameter = (struct token){0};
        if (at > listing && ce_is_identifier_char(at[-1]))
            continue;
        EACH_TOKEN (token, at + strlen(name) - 1) {
            depth += *token.start == '(';
            commas += depth == 1 && *token.start == ',';
            if (commas == index && ce_is_identifier_char(*token.start))
                *parameter = token;
            if (*token.start != ')' || --depth)
                continue;
            const char *next = next_token(token.end).start;
            if (*next == '{')
                return next;
            break;
        }
    }
    return NULL;
}

static bool is_printed(struct reader *reader, const char *operand, const char *end);

/* Checks each use of a variable, from there to the end of the statement or block that starts there.
 */
static bool is_printed_in(struct reader *reader, struct token variable, const char *from)
{
    unsigned depth = 0;
    EACH_TOKEN (token, from) {
        depth += *token.start == '{';
        if (*token.start == '}' ? depth <= 1 : *token.start == ';' && !depth)
            return true;
        depth -= *token.start == '}';
        if (are_equal(token, variable) && !is_printed(reader, token.start, token.end))
            return false;
    }
    return false;
}

static bool prints_argument(struct reader *reader, const struct place *place)
{
    const struct token callee = place->callee;
    const char *name =
        ce_format(&reader->arena, "%.*s(", (int)(callee.end - callee.start), callee.start);
    if (CE_IS_ONE_OF(name, "__assert_fail(", "__assertfail(", "printf(") ||
        ce_map_add(&reader->parameters, ce_format(&reader->arena, "%s%u", name, place->argument),
                   ""))
        return true;
    struct token parameter;
    const char *body = find_body(reader->listing, name, place->argument, &parameter);
    /* The listing also has host code that is dropped later, such as lambdas that check for errors.
     * Only such code can call what nothing defines, and the optimiser knows no C++ function. */
    if (!body)
        return !reader->is_relocatable && CE_HAS_PREFIX(name, "_Z", "fprintf(");
    return parameter.start && is_printed_in(reader, parameter, body);
}

/* To fix the order of a call's arguments, the listing may first put each into a temporary. Outside
 * any call, an operand that nothing alters has no effect. */
static bool is_printed(struct reader *reader, const char *operand, const char *end)
{
    struct place place;
    end += strspn(end, ")");
    if (reader->depth == CALL_DEPTH_LIMIT || !find_place(reader->listing, operand, &place) ||
        place.is_altered)
        return false;
    reader->depth++;
    bool is_only_printed =
        place.temporary.start ? ce_after(end, " , ") && is_printed_in(reader, place.temporary, end)
        : place.callee.start  ? (*end == ',' || *end == ';') && prints_argument(reader, &place)
                              : *end == ';';
    reader->depth--;
    return is_only_printed;
}

bool ce_listing_only_prints(const char *listing, const char *cast, bool is_relocatable)
{
    struct reader reader = {.listing = listing, .is_relocatable = is_relocatable};
    bool ok = true;
    for (const char *at = listing; ok && (at = strstr(at, cast)); at++) {
        const char *literal = strchr(at, '"'), *end = literal ? ce_skip_token(literal) : NULL;
        ok = end && is_printed(&reader, literal, end);
    }
    ce_map_free(&reader.parameters);
    ce_arena_free(&reader.arena);
    return ok;
}
