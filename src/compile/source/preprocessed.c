#include "preprocessed.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "lines.h"

#include <inttypes.h>

/* What the compilers' warnings depend on besides the tokens. A system header gets fewer, and only
 * the main file is told of its unused functions. So code may compile in one file and not in
 * another.
 */
struct context {
    const char *file;
    size_t depth;
    bool in_system_header;
};

struct scanner {
    struct ce_arena *arena;
    const struct ce_roots *roots;
    bool moves_files;
    struct ce_preprocessed *source;
    struct ce_strings open_files; /* A #line directive changes a marker's name, but not these. */
    struct ce_buf text;
    struct ce_buf tokens;
    struct context context; /* It is that of the last line of code. */
    struct ce_assembly_scanner assembly;
    bool has_cuda_error;
};

static void take_marker(struct scanner *scanner, const struct ce_line *line)
{
    if (line->leaves_file && scanner->open_files.count > 1)
        scanner->open_files.count--;
    else if (line->enters_file || !scanner->open_files.count)
        CE_PUSH(scanner->arena, &scanner->open_files, line->file);
    if (line->enters_file && line->file[0] != '<')
        CE_PUSH(scanner->arena, &scanner->source->headers,
                (struct ce_header){line->file, line->in_system_header});
}

static bool take_include(struct scanner *scanner, const struct ce_line *line)
{
    const struct ce_strings *open_files = &scanner->open_files;
    const char *opening = strpbrk(line->text, "<\"");
    const char *closing = opening ? strchr(opening + 1, *opening == '<' ? '>' : '"') : NULL;
    if (!closing || !open_files->count)
        return false;
    const struct ce_include include = {
        .name = ce_copy_bytes(scanner->arena, opening + 1, (size_t)(closing - opening - 1)),
        .includer = *opening == '"' ? open_files->items[open_files->count - 1] : NULL,
        .is_next = ce_after(line->text, "#include_next"),
    };
    CE_PUSH(scanner->arena, &scanner->source->includes, include);
    scanner->source->shown_roots |= ce_roots_shown(scanner->roots, include.name);
    return true;
}

static bool asks_for_position(const char *text)
{
    if (strstr(text, "source_location"))
        return true;
    for (const char *at = text; (at = strstr(at, "__builtin_")); at++)
        if (ce_after(at, "__builtin_LINE") || ce_after(at, "__builtin_FILE") ||
            ce_after(at, "__builtin_COLUMN"))
            return true;
    return false;
}

static bool names_cuda_error(const char *text)
{
    return strstr(text, "cuda_error") && (ce_find_identifier(text, "cuda_error") ||
                                          ce_find_identifier(text, "__throw_cuda_error") ||
                                          ce_find_identifier(text, "__format_cuda_error"));
}

/* Every file that includes Thrust or <source_location> mentions these built-ins, but only in
 * default arguments, which take the position of their caller. So the two headers that declare
 * them do not count, and the lines that name what they declare do. */
static void note_positions(struct scanner *scanner, const struct ce_line *line)
{
    bool asks = asks_for_position(line->text);
    if (!asks && !(scanner->has_cuda_error && names_cuda_error(line->text)))
        return;
    bool in_toolkit = ce_roots_in_toolkit(scanner->roots, line->file);
    if (in_toolkit && ce_ends_with(line->file, "/__exception/cuda_error.h"))
        scanner->has_cuda_error = true;
    else if (asks ? !(line->in_system_header && ce_ends_with(line->file, "/source_location"))
                  : !in_toolkit)
        scanner->source->uses_positions = true;
    if (in_toolkit) {
        scanner->source->toolkit_uses_positions = true;
        ce_buf_format(&scanner->tokens, "# %" PRIu64 " %s\n", line->number,
                      ce_path_name(line->file));
    }
}

/* The name always has a slash, since code often looks for the last one. */
static const char *relative_literal(struct ce_arena *arena, const char *below_root)
{
    const char *name = ce_path_clean(arena, below_root + strspn(below_root, "/"));
    return ce_format(arena, "\"%s%s\"", strchr(name, '/') ? "" : "./", name);
}

/* Only a literal that is exactly the current file's name is moved, since any other path in the
 * code means what it says. Code that indexes the literal counts on its length, so that stays too.
 */
static void add_with_files_moved(struct scanner *scanner, const struct ce_line *line)
{
    const char *rest = line->text;
    const struct ce_root *root = NULL;
    if (scanner->moves_files && strstr(rest, "\"/"))
        root = ce_roots_find(scanner->roots, line->file);
    size_t size = strlen(line->file);
    for (const char *at = rest, *end; root && root->movable && *at && (end = ce_skip_token(at));
         at = end) {
        if (*at != '"' || (size_t)(end - at) != size + 2 || memcmp(at + 1, line->file, size) != 0)
            continue;
        char next = end[strspn(end, " ")];
        if (next == '+' || next == '[')
            continue;
        ce_buf_add_bytes(&scanner->text, rest, (size_t)(at - rest));
        ce_buf_add(&scanner->text,
                   relative_literal(scanner->arena, line->file + strlen(root->path)));
        rest = end;
    }
    ce_buf_add(&scanner->text, rest);
}

static void note_context(struct scanner *scanner, const struct ce_line *line)
{
    const struct context before = scanner->context;
    const struct context now = {line->file, scanner->open_files.count, line->in_system_header};
    if (!before.file || !ce_equal(before.file, now.file) || before.depth != now.depth ||
        before.in_system_header != now.in_system_header)
        ce_buf_format(&scanner->tokens, "# %zu %d %d %s\n", now.depth, now.in_system_header,
                      now.depth && ce_equal(now.file, scanner->open_files.items[0]),
                      ce_path_name(now.file));
    scanner->context = now;
}

static bool take_code(struct scanner *scanner, const struct ce_line *line, struct ce_error *err)
{
    const char *text = line->text;
    ce_assembly_scan(&scanner->assembly, text);
    if (scanner->assembly.reads_file)
        return ce_fail(err, CE_UNSUPPORTED, "assembly that reads a file");
    size_t start = scanner->text.size;
    add_with_files_moved(scanner, line);
    text = ce_buf_text(&scanner->text) + start;
    if (strchr(text, '/'))
        scanner->source->shown_roots |= ce_roots_shown(scanner->roots, text);
    note_positions(scanner, line);
    note_context(scanner, line);
    ce_buf_add(&scanner->tokens, text);
    ce_buf_add_char(&scanner->tokens, '\n');
    return true;
}

static bool scan(struct scanner *scanner, struct ce_buf *bytes, struct ce_error *err)
{
    bool readable = bytes->size && strlen(bytes->data) == bytes->size;
    struct ce_line_reader reader = ce_line_reader_over(scanner->arena, bytes->data);
    while (readable && ce_line_read(&reader)) {
        const struct ce_line *line = &reader.line;
        if (line->kind == CE_LINE_CODE && !take_code(scanner, line, err))
            return false;
        if (line->kind == CE_LINE_INCLUDE)
            readable = take_include(scanner, line);
        if (line->kind == CE_LINE_MARKER)
            take_marker(scanner, line);
        if (line->kind == CE_LINE_MARKER || line->kind == CE_LINE_BLANK)
            ce_buf_add_bytes(&scanner->text, line->text, line->size);
        ce_buf_add_char(&scanner->text, '\n');
    }
    /* Every pass includes cuda_runtime.h, so one without headers has not been understood. */
    if (!readable || reader.failed || !scanner->source->headers.count ||
        !scanner->source->includes.count)
        return ce_fail(err, CE_UNSUPPORTED, "preprocessor output that is not recognised");
    return true;
}

bool ce_preprocessed_read(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                          bool moves_files, struct ce_preprocessed *source, struct ce_error *err)
{
    *source = (struct ce_preprocessed){0};
    struct scanner scanner = {
        .arena = arena, .roots = roots, .moves_files = moves_files, .source = source};
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path, CE_PREPROCESSED_LIMIT, &bytes, err) &&
              scan(&scanner, &bytes, err) &&
              ce_os_output(path, false, scanner.text.data, scanner.text.size, err);
    source->tokens = ce_digest_finish(&scanner.tokens);
    source->text = ce_digest_finish(&scanner.text);
    ce_buf_free(&bytes);
    return ok;
}

/* Even at -O0, cicc drops the code that only decides whether __builtin_unreachable is reached. It
 * keeps that code before a call of a function that it does not know. */
#define UNREACHABLE "__builtin_unreachable"
#define OPAQUE "__cudaenv_unreachable"
#define OPAQUE_DECLARATION                                                                         \
    "extern \"C\" __attribute__((noreturn, nothrow, host, device)) void " OPAQUE "();\n"

static void add_flattened_code(struct ce_buf *flat, const char *text)
{
    const char *rest = text + strspn(text, " \t");
    for (const char *at = strstr(rest, UNREACHABLE) ? rest : "", *end;
         *at && (end = ce_skip_token(at)); at = end) {
        if (ce_after(at, UNREACHABLE) != end)
            continue;
        ce_buf_add_bytes(flat, rest, (size_t)(at - rest));
        ce_buf_add(flat, OPAQUE);
        rest = end;
    }
    ce_buf_add(flat, rest);
    ce_buf_add(flat, "\n#line 1\n");
}

/* The markers keep their flags and a name for each file. Without them, cicc would take the headers
 * for the main file, and spend longer on warnings about their unused functions than on the code.
 * One that only skips lines is left out: the IR counts the lines of this file, and a comment that
 * grows would add such a marker. */
static void add_flattened(struct ce_buf *flat, const struct ce_line *before,
                          const struct ce_line *line)
{
    bool is_first = !flat->size;
    bool changes_file = line->enters_file || line->leaves_file ||
                        !ce_equal(before->file, line->file) ||
                        before->in_system_header != line->in_system_header;
    if (line->kind == CE_LINE_MARKER && changes_file)
        ce_buf_format(flat, "# 1 \"%s\"%s%s%s\n%s", ce_path_name(line->file),
                      line->enters_file ? " 1" : "", line->leaves_file ? " 2" : "",
                      line->in_system_header ? " 3" : "", is_first ? OPAQUE_DECLARATION : "");
    else if (line->kind == CE_LINE_CODE)
        add_flattened_code(flat, line->text);
}

bool ce_preprocessed_flatten(struct ce_arena *arena, const char *from, const char *to,
                             struct ce_error *err)
{
    struct ce_buf bytes = {0}, flat = {0};
    bool ok = ce_read_file(from, CE_PREPROCESSED_LIMIT, &bytes, err);
    struct ce_line_reader reader = ce_line_reader_over(arena, bytes.data);
    for (struct ce_line before = reader.line; ok && bytes.size && ce_line_read(&reader);
         before = reader.line)
        add_flattened(&flat, &before, &reader.line);
    ok = ok && ce_os_output(to, false, flat.data, flat.size, err);
    ce_buf_free(&bytes);
    ce_buf_free(&flat);
    return ok;
}

void ce_dependencies_add(struct ce_arena *arena, const struct ce_nvcc_call *call,
                         const struct ce_preprocessed *source, struct ce_strings *listed)
{
    struct ce_map seen = {0};
    ce_map_add(&seen, call->source, "");
    CE_EACH (path, listed)
        ce_map_add(&seen, *path, "");
    CE_EACH (header, &source->headers)
        if ((call->dependencies.system_headers || !header->is_system) &&
            !ce_map_add(&seen, header->path, ""))
            CE_PUSH(arena, listed, header->path);
    ce_map_free(&seen);
}

/* nvcc escapes spaces, and neither "$" nor "#". */
static void add_path(struct ce_buf *text, const char *path)
{
    for (const char *space; (space = strchr(path, ' ')); path = space + 1) {
        ce_buf_add_bytes(text, path, (size_t)(space - path));
        ce_buf_add(text, "\\ ");
    }
    ce_buf_add(text, path);
}

const char *ce_dependency_text(struct ce_arena *arena, const struct ce_nvcc_call *call,
                               const struct ce_strings *headers)
{
    struct ce_buf text = {0};
    ce_buf_format(&text, "%s : ", call->dependencies.target);
    add_path(&text, call->source);
    CE_EACH (header, headers) {
        ce_buf_add(&text, " \\\n    ");
        add_path(&text, *header);
    }
    ce_buf_add_char(&text, '\n');
    for (size_t i = 0; call->dependencies.phony_targets && i < headers->count; i++) {
        ce_buf_add_char(&text, '\n');
        add_path(&text, headers->items[i]);
        ce_buf_add(&text, ":\n");
    }
    return ce_buf_finish(&text, arena);
}
