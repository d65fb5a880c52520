#include "portable.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "lines.h"
#include "listing.h"

#define OPENING "(*(const char(*)[])"
#define OPENING_AS_LISTED "(const char (*)[])"
#define POSITION "\"<a position>\""

struct writer {
    struct ce_arena *arena;
    const struct ce_roots *roots;
    bool hides_builtins;
    struct ce_buf text;
    bool has_changed;
    /* The last tokens are string literals in a row, which the compiler joins. They may be on
     * several lines, and stand in `text` between these offsets. */
    bool in_literals;
    bool has_moved_name;
    size_t start, end;
};

static void insert(struct ce_buf *text, size_t offset, const char *added)
{
    size_t size = strlen(added), after = text->size - offset;
    ce_buf_add(text, added);
    memmove(text->data + offset + size, text->data + offset, after);
    memcpy(text->data + offset, added, size);
}

static void end_literals(struct writer *writer)
{
    if (writer->has_moved_name) {
        insert(&writer->text, writer->end, ")");
        insert(&writer->text, writer->start, OPENING);
    }
    writer->in_literals = writer->has_moved_name = false;
}

static void add_literal(struct writer *writer, const char *at, const char *end,
                        const struct ce_line *line)
{
    const char *name = ce_file_name_in(at, end, line->spelling), *file = line->file;
    const struct ce_root *root = name ? ce_roots_find(writer->roots, file) : NULL;
    if (!writer->in_literals)
        writer->start = writer->text.size;
    if (root && !root->movable) {
        ce_buf_add_bytes(&writer->text, at, (size_t)(name - at));
        ce_buf_add(&writer->text, ce_root_relative_name(writer->arena, root, file));
        at = name + strlen(line->spelling);
        writer->has_moved_name = writer->has_changed = true;
    }
    ce_buf_add_bytes(&writer->text, at, (size_t)(end - at));
    writer->end = writer->text.size;
    writer->in_literals = true;
}

/* The expression has the type of the call, whose parentheses follow. */
static bool add_builtin(struct writer *writer, const char *at, const char **end)
{
    static const char *const values[][2] = {
        {"__builtin_LINE", "[0]"}, {"__builtin_COLUMN", "[0]"}, {"__builtin_FILE", ""}};
    for (size_t i = 0; i < CE_COUNT(values); i++) {
        if (ce_after(at, values[i][0]) != *end)
            continue;
        const char *opened = ce_after(*end + strspn(*end, " "), "(");
        const char *closed = opened ? ce_after(opened + strspn(opened, " "), ")") : NULL;
        if (!closed)
            break;
        ce_buf_format(&writer->text, "((decltype(%s()))" OPENING POSITION ")%s)", values[i][0],
                      values[i][1]);
        *end = closed;
        return writer->has_changed = true;
    }
    /* Any other form of these stays, so the positions count. */
    if (CE_HAS_PREFIX(at, "__builtin_LINE", "__builtin_COLUMN", "__builtin_FILE"))
        writer->hides_builtins = false;
    return false;
}

static void add_code(struct writer *writer, const struct ce_line *line)
{
    const char *at = line->text;
    bool is_pragma = *at == '#';
    if (is_pragma || (!strchr(at, '"') && !(writer->hides_builtins && strstr(at, "__builtin_")))) {
        end_literals(writer);
        ce_buf_add(&writer->text, at);
        return;
    }
    for (const char *end; *at && (end = ce_skip_token(at)); at = end) {
        if (*at == '"') {
            add_literal(writer, at, end, line);
            continue;
        }
        if (!strchr(" \t\r", *at))
            end_literals(writer);
        if (*at != '_' || !writer->hides_builtins || !add_builtin(writer, at, &end))
            ce_buf_add_bytes(&writer->text, at, (size_t)(end - at));
    }
}

bool ce_portable_write(struct ce_arena *arena, const struct ce_roots *roots,
                       const struct ce_preprocessed *pass, const char *from, const char *to,
                       const struct ce_preprocessed **portable, struct ce_error *err)
{
    *portable = pass;
    if (!pass->uses_positions && !(pass->shown_roots & ce_roots_unmovable(roots)))
        return true;
    struct writer writer = {.arena = arena, .roots = roots, .hides_builtins = pass->uses_positions};
    struct ce_buf bytes = {0};
    bool ok = ce_read_file(from, CE_PREPROCESSED_LIMIT, &bytes, err);
    struct ce_line_reader reader = ce_line_reader_over(arena, bytes.data);
    while (ok && bytes.size && ce_line_read(&reader)) {
        if (reader.line.kind == CE_LINE_CODE)
            add_code(&writer, &reader.line);
        else
            ce_buf_add_bytes(&writer.text, reader.line.text, reader.line.size);
        ce_buf_add_char(&writer.text, '\n');
    }
    end_literals(&writer);
    ce_buf_free(&bytes);
    if (ok && writer.has_changed) {
        struct ce_preprocessed *written = CE_NEW(arena, struct ce_preprocessed, 1);
        ok = ce_preprocessed_write(arena, to, roots, &writer.text, writer.hides_builtins, written,
                                   err);
        *portable = written;
    }
    ce_buf_free(&writer.text);
    return ok;
}

/* An array without a bound in the stub is the type of a name, in a kernel's template arguments. On
 * Windows, every stub also has one that holds its constructor. */
static bool has_array_without_bound(const char *stub)
{
    const char *constructor = strstr(stub, "__dummy_static_init__sti__");
    const char *own = constructor ? ce_skip_token(constructor) : NULL;
    for (const char *at = stub; (at = strstr(at, "[]")); at++)
        if (at != own)
            return true;
    return false;
}

bool ce_portable_is_sound(const char *listing, const char *stub, bool is_relocatable)
{
    return !strstr(listing, POSITION) && !has_array_without_bound(stub) &&
           ce_listing_only_prints(listing, OPENING_AS_LISTED, is_relocatable);
}

bool ce_portable_shows_in(const char *message)
{
    return strstr(message, OPENING) || strstr(message, "char []");
}
