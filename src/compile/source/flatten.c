#include "flatten.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "lines.h"

#include <inttypes.h>

/* Even at -O0, cicc drops the code that only decides whether __builtin_unreachable is reached. It
 * keeps that code before a call of a function that it does not know. */
#define UNREACHABLE "__builtin_unreachable"
#define OPAQUE "__cudaenv_unreachable"
#define OPAQUE_DECLARATION                                                                         \
    "extern \"C\" __attribute__((noreturn, nothrow, host, device)) void " OPAQUE "();\n"

/* Blank lines fill up each of the project's files and each definition in them to a multiple of
 * these, so that an edit seldom moves what follows. */
#define FILE_LINES 4096
#define DEFINITION_LINES 16

struct flattener {
    struct ce_arena *arena;
    const struct ce_roots *roots;
    bool keeps_positions;
    struct ce_buf flat;
    size_t counted, line_count; /* The first `counted` bytes have this many lines. */
    bool has_new_code;          /* Some has been added since a file was last filled up. */
    bool in_project;
    /* The lines are in a definition that may hold device code, and inside this many of its braces.
     */
    bool in_definition;
    long depth;
};

static void end_line(struct flattener *flattener)
{
    const struct ce_buf *flat = &flattener->flat;
    if (flat->size && flat->data[flat->size - 1] != '\n')
        ce_buf_add_char(&flattener->flat, '\n');
}

static void fill_up(struct flattener *flattener, size_t multiple)
{
    struct ce_buf *flat = &flattener->flat;
    end_line(flattener);
    for (; flattener->counted < flat->size; flattener->counted++)
        flattener->line_count += flat->data[flattener->counted] == '\n';
    for (size_t count = flattener->line_count; count % multiple; count++)
        ce_buf_add_char(flat, '\n');
}

static void add_text(struct ce_buf *flat, const char *rest)
{
    for (const char *at = strstr(rest, UNREACHABLE) ? rest : "", *end;
         *at && (end = ce_skip_token(at)); at = end) {
        if (ce_after(at, UNREACHABLE) != end)
            continue;
        ce_buf_add_bytes(flat, rest, (size_t)(at - rest));
        ce_buf_add(flat, OPAQUE);
        rest = end;
    }
    ce_buf_add(flat, rest);
}

/* A wrong guess here costs a hit, and changes no code. */
static bool starts_definition(const char *text)
{
    return strstr(text, "((device))") || strstr(text, "((global))") || strstr(text, "constexpr") ||
           ((strstr(text, "struct ") || strstr(text, "class ") || strstr(text, "union ")) &&
            !strpbrk(text, "(*;"));
}

static void follow_definition(struct flattener *flattener, const char *text)
{
    bool may_end = false, has_body = flattener->depth > 0;
    for (const char *at = text, *end; *at && (end = ce_skip_token(at)); at = end) {
        flattener->depth += (*at == '{') - (*at == '}');
        may_end |= *at == '}' || *at == ';';
    }
    if (!may_end || flattener->depth > 0)
        return;
    flattener->in_definition = false;
    flattener->depth = 0;
    if (has_body)
        fill_up(flattener, DEFINITION_LINES);
}

/* The project's host code is joined into one line, so that more or less of it moves nothing. */
static void add_code(struct flattener *flattener, const struct ce_line *line)
{
    struct ce_buf *flat = &flattener->flat;
    const char *text = line->text;
    if (!flattener->keeps_positions)
        text += strspn(text, " \t");
    flattener->in_definition |= flattener->in_project && starts_definition(text);
    flattener->has_new_code = true;
    if (flattener->in_project && !flattener->in_definition && !flattener->keeps_positions &&
        *text != '#') {
        if (!flat->size || flat->data[flat->size - 1] == '\n')
            ce_buf_add(flat, "#line 1\n");
        add_text(flat, text);
        ce_buf_add_char(flat, ' ');
        return;
    }
    end_line(flattener);
    if (flattener->keeps_positions)
        ce_buf_format(flat, "#line %" PRIu64 "\n", line->number);
    else
        ce_buf_add(flat, "#line 1\n");
    add_text(flat, text);
    ce_buf_add_char(flat, '\n');
    if (flattener->in_definition)
        follow_definition(flattener, text);
}

static const char *flat_name(const struct flattener *flattener, const char *file)
{
    const struct ce_root *root = ce_roots_find(flattener->roots, file);
    if (!flattener->keeps_positions)
        return ce_path_name(file);
    return root ? ce_format(flattener->arena, "/<root %td>%s", root - flattener->roots->items,
                            file + strlen(root->path))
                : file;
}

/* The markers keep their flags and a name for each file. Without them, cicc would take the headers
 * for the main file, and spend longer on warnings about their unused functions than on the code.
 * One that only skips lines is left out, since a comment that grows would add such a marker. */
static void add_marker(struct flattener *flattener, const struct ce_line *before,
                       const struct ce_line *line)
{
    bool is_first = !flattener->flat.size;
    bool changes_file = line->enters_file || line->leaves_file;
    if ((!changes_file && ce_equal(before->file, line->file) &&
         before->in_system_header == line->in_system_header) ||
        ce_ends_with(line->file, "//"))
        return;
    if (changes_file) {
        bool in_project =
            !line->in_system_header && !ce_roots_in_toolkit(flattener->roots, line->file);
        if (flattener->has_new_code && (in_project || flattener->in_project)) {
            fill_up(flattener, FILE_LINES);
            flattener->has_new_code = false;
        }
        flattener->in_project = in_project;
        flattener->in_definition = false;
        flattener->depth = 0;
    }
    end_line(flattener);
    ce_buf_format(&flattener->flat, "# 1 \"%s\"%s%s%s\n%s", flat_name(flattener, line->file),
                  line->enters_file ? " 1" : "", line->leaves_file ? " 2" : "",
                  line->in_system_header ? " 3" : "", is_first ? OPAQUE_DECLARATION : "");
}

bool ce_flatten(struct ce_arena *arena, const struct ce_roots *roots, bool keeps_positions,
                const char *from, const char *to, struct ce_error *err)
{
    struct flattener flattener = {
        .arena = arena, .roots = roots, .keeps_positions = keeps_positions};
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(from, CE_PREPROCESSED_LIMIT, &bytes, err);
    struct ce_line_reader reader = ce_line_reader_over(arena, bytes.data);
    for (struct ce_line before = reader.line; ok && bytes.size && ce_line_read(&reader);
         before = reader.line) {
        if (reader.line.kind == CE_LINE_MARKER)
            add_marker(&flattener, &before, &reader.line);
        else if (reader.line.kind == CE_LINE_CODE)
            add_code(&flattener, &reader.line);
    }
    end_line(&flattener);
    ok = ok && ce_os_output(to, false, flattener.flat.data, flattener.flat.size, err);
    ce_buf_free(&bytes);
    ce_buf_free(&flattener.flat);
    return ok;
}
