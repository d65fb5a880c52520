#include "conditions.h"

#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "lines.h"

#define BLANKS " \t\f\v"
/* Each operator costs a pass over the directives. Real code has a handful. */
#define OPERATOR_LIMIT 64
#define OPERAND_LIMIT 4096
#define SHORTEST_START 4

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static size_t identifier_size(const char *text)
{
    size_t size = 0;
    while (ce_is_identifier_char(text[size]))
        size++;
    return size;
}

static bool starts_with_word(const char *text, const char *word)
{
    const char *rest = ce_after(text, word);
    return rest && !ce_is_identifier_char(*rest);
}

static size_t line_end_size(const char *at)
{
    return *at == '\r' ? 1U + (at[1] == '\n') : *at == '\n';
}

/* Appends the text with every line ended by LF, and continued lines joined. */
static void join_lines(const char *at, struct ce_buf *joined)
{
    while (*at) {
        size_t size = strcspn(at, "\\\r");
        ce_buf_add_bytes(joined, at, size);
        at += size;
        const char *end = *at == '\\' ? skip_blanks(at + 1) : at;
        if (*at == '\r')
            ce_buf_add_char(joined, '\n');
        if (line_end_size(end))
            at = end + line_end_size(end);
        else if (*at)
            ce_buf_add_char(joined, *at++);
    }
}

static const char *skip_comment(const char *at)
{
    if (at[1] == '/')
        return at + strcspn(at, "\n");
    for (at += 2; *(at += strcspn(at, "*")); at++)
        if (at[1] == '/')
            return at + 2;
    return at;
}

/* Appends one line without its comments. Returns the next, or NULL in a raw string with no end. */
static const char *take_line(const char *at, struct ce_buf *line)
{
    const char *start = at;
    while (at && *at && *at != '\n') {
        if (at[0] != '/' || (at[1] != '*' && at[1] != '/')) {
            at = ce_skip_token(at);
            continue;
        }
        ce_buf_add_bytes(line, start, (size_t)(at - start));
        ce_buf_add_char(line, ' ');
        start = at = skip_comment(at);
    }
    if (!at)
        return NULL;
    ce_buf_add_bytes(line, start, (size_t)(at - start));
    return *at ? at + 1 : at;
}

/* Says whether an identifier of the line is `name`, or a start of it that ## could complete. */
static bool has_start_of(const char *line, const char *name, size_t longest)
{
    char start[SHORTEST_START + 1] = {0};
    memcpy(start, name, SHORTEST_START);
    for (const char *at = line; (at = strstr(at, start)); at++) {
        size_t size = at > line && ce_is_identifier_char(at[-1]) ? 0 : identifier_size(at);
        if (size && size <= longest && strncmp(at, name, size) == 0)
            return true;
    }
    return false;
}

static bool is_volatile(const char *line, const char *directive)
{
    static const char *const names[] = {"__DATE__", "__TIME__", "__TIMESTAMP__"};
    if (starts_with_word(directive, "embed") || (strstr(line, "dependency") && strstr(line, "GCC")))
        return true;
    for (size_t i = 0; i < CE_COUNT(names); i++)
        if (has_start_of(line, names[i], strlen(names[i])))
            return true;
    /* Libraries paste "__has_" in their macros, to name traits, but not in conditions. */
    bool is_condition = starts_with_word(directive, "if") || starts_with_word(directive, "elif");
    return strstr(line, "__has_embed") ||
           (is_condition && has_start_of(line, "__has_include", strlen("__has_includ")));
}

void ce_conditions_add(struct ce_arena *arena, struct ce_conditions *conditions, const char *text)
{
    struct ce_buf joined = {0}, line = {0};
    join_lines(ce_skip_bom(text), &joined);
    for (const char *at = ce_buf_text(&joined); at && *at;) {
        ce_buf_truncate(&line, 0);
        at = take_line(at, &line);
        const char *start = skip_blanks(ce_buf_text(&line));
        const char *directive = *start == '#' ? start + 1 : ce_after(start, "%:");
        directive = directive ? skip_blanks(directive) : "";
        conditions->is_volatile |= !at || is_volatile(start, directive);
        if (starts_with_word(directive, "if") || starts_with_word(directive, "elif") ||
            starts_with_word(directive, "define"))
            CE_PUSH(arena, &conditions->directives, ce_copy(arena, directive));
    }
    ce_buf_free(&joined);
    ce_buf_free(&line);
}

/* A directive, taken apart. A condition has only a body. */
struct macro {
    const char *name; /* It is NULL when the directive defines none. */
    const char *parameters;
    const char *body;
};

static struct macro macro_of(struct ce_arena *arena, const char *directive)
{
    const char *name = ce_after(directive, "define");
    if (!name || !identifier_size(skip_blanks(name)))
        return (struct macro){.parameters = "", .body = directive + identifier_size(directive)};
    name = skip_blanks(name);
    const char *parameters = name + identifier_size(name);
    size_t size = *parameters == '(' ? strcspn(parameters, ")") : 0;
    return (struct macro){
        .name = ce_copy_bytes(arena, name, (size_t)(parameters - name)),
        .parameters =
            ce_replace(arena, ce_copy_bytes(arena, parameters, size), "...", "__VA_ARGS__"),
        .body = parameters + size,
    };
}

struct search {
    struct ce_arena *arena;
    struct ce_map constants; /* It holds the names of the macros that have no parameters. */
    struct ce_strings operators;
    struct ce_map found;
    struct ce_strings *operands;
};

static bool names_constant(const struct search *search, const char *text)
{
    for (size_t size; *text; text += size ? size : 1)
        if ((size = identifier_size(text)) && ce_map_find(&search->constants, text, size))
            return true;
    return false;
}

/* `rest` follows the name of an operator in the macro's body. With `is_expanded`, macros are
 * replaced between angle brackets too. A macro that hands its only parameter to an operator, or is
 * another name for one, becomes an operator itself. */
static bool take_use(struct search *search, const struct macro *macro, const char *rest,
                     bool is_expanded)
{
    rest = skip_blanks(rest);
    const char *operand = *rest == '(' ? skip_blanks(rest + 1) : rest;
    if (*rest == '(' && (*operand == '<' || *operand == '"')) {
        size_t size = 1 + strcspn(operand + 1, *operand == '<' ? ">" : "\"");
        const char *name = ce_copy_bytes(search->arena, operand, size);
        if (!ce_map_add(&search->found, name, ""))
            CE_PUSH(search->arena, search->operands, name);
        /* Inside a macro with parameters, the name may be made of them. */
        return operand[size] && size <= OPERAND_LIMIT && !*macro->parameters &&
               !(is_expanded && *operand == '<' && names_constant(search, name));
    }
    size_t size = identifier_size(operand);
    bool hands_on =
        *rest == '(' && size && *skip_blanks(operand + size) == ')' &&
        !strchr(macro->parameters, ',') &&
        ce_find_identifier(macro->parameters, ce_copy_bytes(search->arena, operand, size));
    if (!macro->name || !(hands_on || (!*rest && !*macro->parameters)))
        return false;
    ce_strings_add_once(search->arena, &search->operators, macro->name);
    return search->operators.count <= OPERATOR_LIMIT;
}

/* Only where a condition names a built-in operator outside any macro's arguments does the
 * preprocessor take the operand as it is written. */
static bool take_uses(struct search *search, const struct macro *macro, const char *name)
{
    bool is_expanded = macro->name || !ce_after(name, "__has_include"), follows_defined = false;
    for (const char *at = macro->body, *end; *at && (end = ce_skip_token(at)); at = end) {
        if (!ce_is_identifier_char(*at))
            continue;
        bool is_defined = starts_with_word(at, "defined");
        if (starts_with_word(at, name) && !follows_defined &&
            !take_use(search, macro, end, is_expanded))
            return false;
        is_expanded |= *skip_blanks(end) == '(' && !is_defined && !ce_after(at, "__has_");
        follows_defined = is_defined;
    }
    return true;
}

bool ce_conditions_headers(struct ce_arena *arena, const struct ce_conditions *conditions,
                           struct ce_strings *operands)
{
    struct search search = {.arena = arena, .operands = operands};
    CE_EACH (directive, &conditions->directives) {
        const char *rest = ce_after(*directive, "define"), *name = skip_blanks(rest ? rest : "");
        size_t size = identifier_size(name);
        if (size && name[size] != '(')
            ce_map_insert(&search.constants, name, size, "");
    }
    CE_PUSH(arena, &search.operators, "__has_include");
    CE_PUSH(arena, &search.operators, "__has_include_next");
    bool decided = !conditions->is_volatile;
    for (size_t i = 0; decided && i < search.operators.count; i++) {
        CE_EACH (directive, &conditions->directives) {
            if (!decided || !strstr(*directive, search.operators.items[i]))
                continue;
            const struct macro macro = macro_of(arena, *directive);
            decided = take_uses(&search, &macro, search.operators.items[i]);
        }
    }
    ce_map_free(&search.constants);
    ce_map_free(&search.found);
    return decided;
}
