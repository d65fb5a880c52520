#include "preprocessed.h"

#include "cudaenv/base/encoding.h"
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
    bool hides_builtins; /* No call of __builtin_LINE and its like is left in the text. */
    struct ce_preprocessed *source;
    struct ce_strings open_files; /* A #line directive changes a marker's name, but not these. */
    struct ce_map files;
    struct ce_buf text;
    struct ce_buf tokens;
    struct ce_sha256 *lines;
    size_t hashed;          /* `lines` has the text up to here. */
    struct context context; /* It is that of the last line of code. */
    struct ce_assembly_scanner assembly;
    bool has_cuda_error;
    bool has_builtin_source_location;
    bool uses_namespace_std;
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

static bool names_position_builtin(const char *text)
{
    for (const char *at = text; (at = strstr(at, "__builtin_")); at++)
        if (CE_HAS_PREFIX(at, "__builtin_LINE", "__builtin_FILE", "__builtin_COLUMN"))
            return true;
    return false;
}

/* PyTorch has variables of this name. The type is found only by a qualified name, or after a
 * using-directive. A name at either end of a line may be qualified on the next. */
static bool names_source_location(const struct scanner *scanner, const struct ce_line *line)
{
    static const char name[] = "source_location";
    const char *text = line->text + strspn(line->text, " \t");
    for (const char *at = text; (at = ce_find_identifier(at, name)); at += strlen(name)) {
        const char *before = at, *after = at + strlen(name) + strspn(at + strlen(name), " \t");
        while (before > text && (before[-1] == ' ' || before[-1] == '\t'))
            before--;
        if (scanner->uses_namespace_std || before == text || before[-1] == ':' || !*after ||
            *after == ':')
            return true;
    }
    return false;
}

static bool asks_for_position(struct scanner *scanner, const struct ce_line *line)
{
    const char *text = line->text;
    if (!scanner->hides_builtins)
        return strstr(text, "source_location") || names_position_builtin(text);
    scanner->uses_namespace_std |= strstr(text, "using namespace") && !line->in_system_header &&
                                   ce_find_identifier(text, "std") &&
                                   !ce_roots_in_toolkit(scanner->roots, line->file);
    if (!strstr(text, "source_location"))
        return false;
    bool is_builtin = strstr(text, "__builtin_source_location");
    scanner->has_builtin_source_location |= is_builtin;
    return is_builtin ||
           (scanner->has_builtin_source_location && names_source_location(scanner, line));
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
    bool asks = asks_for_position(scanner, line);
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

/* Only a literal that is exactly the current file's name is moved, since any other path in the
 * code means what it says. Code that indexes the literal counts on its length, so that stays too.
 */
static void add_with_files_moved(struct scanner *scanner, const struct ce_line *line)
{
    const char *rest = line->text;
    const struct ce_root *root =
        strstr(rest, "\"/") ? ce_roots_find(scanner->roots, line->file) : NULL;
    for (const char *at = rest, *end; root && root->movable && *at && (end = ce_skip_token(at));
         at = end) {
        const char *name = ce_file_name_in(at, end, line->file);
        if (!name || end[strspn(end, " ")] == '+' || end[strspn(end, " ")] == '[')
            continue;
        ce_buf_add_bytes(&scanner->text, rest, (size_t)(name - rest));
        ce_buf_add(&scanner->text, ce_root_relative_name(scanner->arena, root, line->file));
        rest = name + strlen(line->file);
    }
    ce_buf_add(&scanner->text, rest);
}

/* Adds the marker to the text as it is, and to the digest of the lines with a placeholder for its
 * root. With -g, a marker that ends in two slashes gives the working folder, and is no position. */
static void add_marker(struct scanner *scanner, const struct ce_line *line)
{
    struct ce_buf *text = &scanner->text;
    ce_sha256_add(scanner->lines, ce_buf_text(text) + scanner->hashed,
                  text->size - scanner->hashed);
    ce_buf_add_bytes(text, line->text, line->size);
    scanner->hashed = text->size - (line->from_msvc ? line->size : 0);
    scanner->source->from_msvc |= line->from_msvc;
    if (!ce_map_add(&scanner->files, line->file, ""))
        CE_PUSH(scanner->arena, &scanner->source->files, line->file);
    if (ce_ends_with(line->file, "//"))
        return;
    const char *marker =
        ce_format(scanner->arena, "# %" PRIu64 " \"%s%s", line->number,
                  ce_roots_abstract_path(scanner->arena, scanner->roots, line->file),
                  strrchr(line->text, '"'));
    ce_sha256_add(scanner->lines, marker, strlen(marker));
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

/* From glibc 2.38 on, assert asks the compiler for its position. Returns the line with that written
 * out, as __FILE__ and __LINE__ would have it, so that it counts no more than they do. */
static struct ce_line with_asserts_placed(struct ce_arena *arena, struct ce_line line)
{
    static const char asked[] = "__builtin_FILE (), __builtin_LINE ()";
    if (!strstr(line.text, asked) || strchr(line.text, '\n'))
        return line;
    struct ce_buf text = {0};
    for (const char *at = line.text, *end; *at && (end = ce_skip_token(at)); at = end) {
        const char *after = ce_after(at, asked);
        if (after && ce_after(after, ", __extension__ __PRETTY_FUNCTION__)")) {
            ce_buf_format(&text, "\"%s\", %" PRIu64, line.spelling, line.number);
            end = after;
        } else {
            ce_buf_add_bytes(&text, at, (size_t)(end - at));
        }
    }
    line.text = ce_buf_finish(&text, arena);
    return line;
}

static bool take_code(struct scanner *scanner, const struct ce_line *read, struct ce_error *err)
{
    const struct ce_line placed = with_asserts_placed(scanner->arena, *read), *line = &placed;
    const char *text = line->text;
    ce_assembly_scan(&scanner->assembly, text);
    if (scanner->assembly.reads_file)
        return ce_fail(err, CE_UNSUPPORTED, "assembly that reads a file");
    size_t start = scanner->text.size;
    add_with_files_moved(scanner, line);
    text = ce_buf_text(&scanner->text) + start;
    if (strchr(text, '/'))
        scanner->source->shown_roots |= ce_roots_shown(scanner->roots, text);
    if (line->from_msvc && strchr(text, '"') && strstr(text, line->spelling))
        scanner->source->shown_roots |= ce_roots_shown(scanner->roots, line->file);
    note_positions(scanner, line);
    note_context(scanner, line);
    ce_buf_add(&scanner->tokens, text);
    ce_buf_add_char(&scanner->tokens, '\n');
    return true;
}

static bool not_recognised(struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "preprocessor output that is not recognised");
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
        if (line->kind == CE_LINE_MARKER)
            add_marker(scanner, line);
        if (line->kind == CE_LINE_BLANK)
            ce_buf_add_bytes(&scanner->text, line->text, line->size);
        ce_buf_add_char(&scanner->text, '\n');
    }
    return (readable && !reader.failed) || not_recognised(err);
}

/* Scans the bytes, which it frees, and writes them to the file as they are then. */
static bool take_text(struct scanner *scanner, struct ce_buf *bytes, const char *path,
                      struct ce_error *err)
{
    struct ce_preprocessed *source = scanner->source;
    struct ce_buf *text = &scanner->text;
    *source = (struct ce_preprocessed){0};
    scanner->lines = ce_sha256_new();
    bool ok = scan(scanner, bytes, err) && ce_os_output(path, false, text->data, text->size, err);
    ce_sha256_add(scanner->lines, ce_buf_text(text) + scanner->hashed,
                  text->size - scanner->hashed);
    source->lines = ce_sha256_finish(scanner->lines);
    ce_sha256_free(scanner->lines);
    source->tokens = ce_digest_finish(&scanner->tokens);
    /* Only the markers' roots are missing from the lines. */
    const char *files = ce_join(scanner->arena, &source->files, "\n");
    text->size = 0;
    ce_put_digest(text, &source->lines);
    ce_put_text(text, files);
    source->text = ce_digest_finish(text);
    ce_map_free(&scanner->files);
    ce_buf_free(bytes);
    return ok;
}

bool ce_preprocessed_read(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                          struct ce_preprocessed *source, struct ce_error *err)
{
    struct scanner scanner = {.arena = arena, .roots = roots, .source = source};
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(path, CE_PREPROCESSED_LIMIT, &bytes, err) &&
              take_text(&scanner, &bytes, path, err);
    ce_buf_free(&bytes);
    /* Every pass includes cuda_runtime.h, so one without headers has not been understood. */
    return ok && ((source->headers.count && source->includes.count) || not_recognised(err));
}

bool ce_preprocessed_write(struct ce_arena *arena, const char *path, const struct ce_roots *roots,
                           struct ce_buf *text, bool hides_builtins, struct ce_preprocessed *source,
                           struct ce_error *err)
{
    struct scanner scanner = {
        .arena = arena, .roots = roots, .hides_builtins = hides_builtins, .source = source};
    return take_text(&scanner, text, path, err);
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
