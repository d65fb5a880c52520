#include "conditions.h"

#include "cudaenv/core/text.h"
#include "lines.h"

#define BLANKS " \t\r\f\v"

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

/* Appends the rest of a directive to `line`, with continued lines joined and comments taken out. */
static void take_directive(const char *at, struct ce_buf *line)
{
    for (bool quoted = false; *at && *at != '\n';) {
        const char *end;
        if (*at == '\\' && *(end = skip_blanks(at + 1)) == '\n') {
            at = end + 1;
        } else if (!quoted && ce_after(at, "/*") && (end = strstr(at + 2, "*/"))) {
            ce_buf_add_char(line, ' ');
            at = end + 2;
        } else if (!quoted && ce_after(at, "//")) {
            at += strcspn(at, "\n");
        } else {
            quoted ^= *at == '"';
            ce_buf_add_char(line, *at++);
        }
    }
}

/* Any "#" is taken for the start of a directive, since a comment or a byte order mark may stand
 * before a real one. A false one can only add a header to look for. */
void ce_conditions_add(struct ce_arena *arena, struct ce_conditions *conditions, const char *text)
{
    if (strstr(text, "__DATE__") || strstr(text, "__TIME__") || strstr(text, "__TIMESTAMP__") ||
        strstr(text, "__has_embed"))
        conditions->is_volatile = true;
    struct ce_buf line = {0};
    for (const char *at = text; (at = strchr(at, '#')); at += strspn(at, "#")) {
        ce_buf_truncate(&line, 0);
        take_directive(at + 1, &line);
        const char *directive = skip_blanks(ce_buf_text(&line));
        const char *embedded = ce_after(directive, "embed");
        if (embedded && !ce_is_identifier_char(*embedded))
            conditions->is_volatile = true;
        if (ce_after(directive, "if") || ce_after(directive, "elif") ||
            ce_after(directive, "define"))
            CE_PUSH(arena, &conditions->directives, ce_copy(arena, directive));
    }
    ce_buf_free(&line);
}

struct macro {
    const char *name; /* It is NULL when the directive defines none. */
    const char *parameters;
    const char *body;
};

static struct macro macro_of(struct ce_arena *arena, const char *directive)
{
    const char *name = ce_after(directive, "define");
    if (!name || !identifier_size(skip_blanks(name)))
        return (struct macro){.parameters = "", .body = directive};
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

/* `rest` follows the name of an operator in the macro's body. A macro that hands its only
 * parameter to an operator, or is another name for one, joins `operators`. */
static bool take_use(struct ce_arena *arena, const struct macro *macro, const char *rest,
                     struct ce_strings *operators, struct ce_strings *operands)
{
    rest = skip_blanks(rest);
    if (*rest != '(') {
        if (macro->name && !*rest && !ce_find_identifier(macro->body, "defined"))
            ce_strings_add_once(arena, operators, macro->name);
        return true;
    }
    const char *operand = skip_blanks(rest + 1);
    if (*operand == '<' || *operand == '"') {
        size_t size = 1 + strcspn(operand + 1, *operand == '<' ? ">" : "\"");
        const char *name = ce_copy_bytes(arena, operand, size);
        ce_strings_add_once(arena, operands, name);
        /* Inside a macro with parameters, the name may be made of them. */
        return !*macro->parameters;
    }
    size_t size = identifier_size(operand);
    if (!size || *skip_blanks(operand + size) != ')' || !macro->name ||
        strchr(macro->parameters, ',') ||
        !ce_find_identifier(macro->parameters, ce_copy_bytes(arena, operand, size)))
        return false;
    ce_strings_add_once(arena, operators, macro->name);
    return true;
}

bool ce_conditions_headers(struct ce_arena *arena, const struct ce_conditions *conditions,
                           struct ce_strings *operands)
{
    struct ce_strings operators = {0};
    CE_PUSH(arena, &operators, "__has_include");
    CE_PUSH(arena, &operators, "__has_include_next");
    for (size_t i = 0; i < operators.count; i++) {
        const char *name = operators.items[i];
        CE_EACH (directive, &conditions->directives) {
            if (!strstr(*directive, name))
                continue;
            struct macro macro = macro_of(arena, *directive);
            for (const char *at = macro.body; (at = ce_find_identifier(at, name));) {
                at += strlen(name);
                if (!take_use(arena, &macro, at, &operators, operands))
                    return false;
            }
        }
    }
    return !conditions->is_volatile;
}
