#include "cudaenv/toolkit/home/lock_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"

#include <assert.h>
#include <inttypes.h>

#define FORMAT 1
#define SIZE_LIMIT (1 * CE_MIB)
#define WITHOUT_STATIC "without-static"
#define HEADING "# Written by 'cudaenv lock', for 'cudaenv install --locked'."
#define DAMAGE_HINT "get it back from version control, or delete it and run 'cudaenv lock VERSION'"

static void add_part(struct ce_buf *text, const char *kind, const struct ce_release_contents *part,
                     bool without_static)
{
    ce_buf_format(text, "%s %s %s %zu%s\n", kind, part->platform->name, part->source,
                  part->archives.count, without_static ? " " WITHOUT_STATIC : "");
    CE_EACH (archive, &part->archives) {
        ce_buf_format(text, "archive %s %s %s %s %" PRIu64 " %s %s", archive->component,
                      archive->version, archive->source, archive->variant ? archive->variant : "-",
                      archive->size, ce_digest_hex(&archive->sha256).text, archive->file);
        if (archive->subset != CE_SUBSET_ALL)
            ce_buf_format(text, " %s", ce_subset_name(archive->subset));
        else if (archive->without_static)
            ce_buf_add(text, " " WITHOUT_STATIC);
        ce_buf_add_char(text, '\n');
    }
}

/* Returns a name for the line that outlasts a change of versions: its kind and its first word,
 * after the name of the platform or the addition that it belongs to. It is NULL for a comment. */
static const char *identify(struct ce_arena *arena, const char *line, const char **part)
{
    struct ce_strings words =
        ce_words(arena, ce_lower(arena, ce_user_line_content(arena, line)), " \t");
    if (words.count <= 2)
        return words.count ? words.items[0] : NULL;
    const char *name =
        ce_format(arena, "%s %s %s", ce_equal(words.items[0], "platform") ? "" : *part,
                  words.items[0], words.items[1]);
    if (!ce_equal(words.items[0], "archive"))
        *part = name;
    return name;
}

struct comment {
    const char *line; /* This identifies the line that it is above or on. It is NULL at the end. */
    const char *text;
    bool is_above;
    bool placed;
};

struct comments {
    CE_VECTOR(struct comment);
};

static struct comments find_comments(struct ce_arena *arena, const struct ce_strings *lines)
{
    struct comments comments = {0};
    const char *part = "";
    size_t attached = 0;
    CE_EACH (line, lines) {
        const char *name = identify(arena, *line, &part), *text = strchr(*line, '#');
        if (text && !ce_after(text, HEADING))
            CE_PUSH(arena, &comments, (struct comment){.text = text, .is_above = !name});
        while (name && attached < comments.count)
            comments.items[attached++].line = name;
    }
    return comments;
}

/* Each comment stays with its line. One whose line has gone moves to the end. */
static void add_with_comments(struct ce_arena *arena, const struct ce_strings *lines,
                              struct comments *comments, struct ce_buf *text)
{
    const char *part = "";
    CE_EACH (line, lines) {
        const char *name = identify(arena, *line, &part), *beside = NULL;
        CE_EACH (comment, comments) {
            if (beside || comment->placed || !name || !comment->line ||
                !ce_equal(comment->line, name))
                continue;
            comment->placed = true;
            if (comment->is_above)
                ce_buf_format(text, "%s\n", comment->text);
            else
                beside = comment->text;
        }
        ce_buf_format(text, "%s%s%s\n", *line, beside ? " " : "", beside ? beside : "");
    }
    CE_EACH (comment, comments)
        if (!comment->placed)
            ce_buf_format(text, "%s\n", comment->text);
}

static const char *show_lock(struct ce_arena *arena, const struct ce_lock_file *lock)
{
    struct ce_buf text = {0};
    ce_buf_format(&text, HEADING "\nformat %d\nrelease %s\n", FORMAT,
                  ce_version_show(lock->items->contents.release).text);
    CE_EACH (toolkit, lock) {
        ce_buf_add_char(&text, '\n');
        add_part(&text, "platform", &toolkit->contents, toolkit->without_static);
        CE_EACH (addition, &toolkit->additions)
            add_part(&text, "addition", addition, false);
    }
    return ce_buf_finish(&text, arena);
}

bool ce_lock_file_write(struct ce_arena *arena, const char *path, const struct ce_lock_file *lock,
                        struct ce_error *err)
{
    assert(lock->count);
    const char *plain = show_lock(arena, lock);
    struct ce_strings old_lines = {0}, lines = ce_split(arena, plain, '\n');
    struct ce_lock_file old;
    if (ce_type_of(path) != CE_ABSENT) {
        if (!ce_lock_file_read(arena, path, &old, err) ||
            !ce_user_file_read(arena, path, SIZE_LIMIT, &old_lines, err))
            return false;
        if (ce_equal(show_lock(arena, &old), plain))
            return true;
    }
    struct comments comments = find_comments(arena, &old_lines);
    struct ce_buf text = {0};
    lines.count--;
    add_with_comments(arena, &lines, &comments, &text);
    bool ok = ce_replace_file(path, text.data, text.size, err);
    ce_buf_free(&text);
    return ok;
}

struct parser {
    struct ce_arena *arena;
    struct ce_lock_file *lock;
    uint64_t format;
    struct ce_version release;
    /* The last "platform" or "addition" line announced `missing` more archives for this list. */
    struct ce_archives *archives;
    uint64_t missing;
};

static bool parse_part(struct parser *parser, const struct ce_strings *words,
                       struct ce_release_contents *part)
{
    struct ce_error ignored;
    if (!parser->release.count || parser->missing || words->count < 4)
        return false;
    *part = (struct ce_release_contents){.source = words->items[2], .release = parser->release};
    parser->archives = &part->archives;
    return ce_platform_find(words->items[1], &part->platform, &ignored) &&
           ce_is_plain_word(part->source) && !ce_is_adopted(part) &&
           ce_parse_u64(words->items[3], &parser->missing) && parser->missing;
}

static bool parse_platform(struct parser *parser, const struct ce_strings *words)
{
    bool without_static = words->count == 5 && ce_equal(words->items[4], WITHOUT_STATIC);
    CE_PUSH(parser->arena, parser->lock, (struct ce_toolkit){.without_static = without_static});
    return (words->count == 4 || without_static) &&
           parse_part(parser, words, &parser->lock->items[parser->lock->count - 1].contents);
}

static bool parse_addition(struct parser *parser, const struct ce_strings *words)
{
    if (!parser->lock->count || words->count != 4)
        return false;
    struct ce_toolkit_parts *additions = &parser->lock->items[parser->lock->count - 1].additions;
    CE_PUSH(parser->arena, additions, (struct ce_release_contents){0});
    struct ce_release_contents *addition = &additions->items[additions->count - 1];
    return parse_part(parser, words, addition) && addition->platform->target;
}

static bool parse_archive(struct parser *parser, const struct ce_strings *words)
{
    if (!parser->missing || words->count < 8 || words->count > 9)
        return false;
    const char *const *word = words->items, *kept = words->count == 9 ? word[8] : "";
    struct ce_archive archive = {.component = word[1],
                                 .version = word[2],
                                 .source = word[3],
                                 .variant = ce_equal(word[4], "-") ? NULL : word[4],
                                 .file = word[7],
                                 .without_static = ce_equal(kept, WITHOUT_STATIC)};
    if (!ce_is_plain_word(archive.component) || !ce_is_plain_word(archive.version) ||
        !ce_is_plain_word(archive.source) ||
        (archive.variant && !ce_is_plain_word(archive.variant)) ||
        !ce_parse_u64(word[5], &archive.size) || archive.size > CE_ARCHIVE_SIZE_LIMIT ||
        !ce_digest_parse(word[6], &archive.sha256) ||
        !ce_is_relative_address(parser->arena, archive.file) ||
        !(archive.without_static || ce_subset_parse(kept, &archive.subset)))
        return false;
    parser->missing--;
    CE_PUSH(parser->arena, parser->archives, archive);
    return true;
}

static bool parse_line(struct parser *parser, const struct ce_strings *words)
{
    const char *kind = ce_lower(parser->arena, words->items[0]);
    if (!parser->format)
        return ce_equal(kind, "format") && words->count == 2 &&
               ce_parse_u64(words->items[1], &parser->format) && parser->format;
    if (ce_equal(kind, "release"))
        return !parser->release.count && words->count == 2 &&
               ce_release_parse(words->items[1], &parser->release);
    if (ce_equal(kind, "platform"))
        return parse_platform(parser, words);
    if (ce_equal(kind, "addition"))
        return parse_addition(parser, words);
    return ce_equal(kind, "archive") && parse_archive(parser, words);
}

bool ce_lock_file_read(struct ce_arena *arena, const char *path, struct ce_lock_file *lock,
                       struct ce_error *err)
{
    struct parser parser = {.arena = arena, .lock = lock};
    struct ce_strings lines;
    *lock = (struct ce_lock_file){0};
    if (!ce_user_file_read(arena, path, SIZE_LIMIT, &lines, err))
        return false;
    for (size_t i = 0; i < lines.count; i++) {
        struct ce_strings words =
            ce_words(arena, ce_user_line_content(arena, lines.items[i]), " \t");
        if (words.count && !parse_line(&parser, &words))
            return ce_fail(err, CE_INTEGRITY, "%s, line %zu, is malformed or out of place", path,
                           i + 1) ||
                   ce_hint(err, DAMAGE_HINT);
        if (parser.format > FORMAT)
            return ce_fail_too_new(err, path);
    }
    return (lock->count && !parser.missing) ||
           ce_fail(err, CE_INTEGRITY, "%s is cut short", path) || ce_hint(err, DAMAGE_HINT);
}

const struct ce_toolkit *ce_lock_file_find(const struct ce_lock_file *lock,
                                           const struct ce_platform *platform)
{
    CE_EACH (toolkit, lock)
        if (toolkit->contents.platform == platform)
            return toolkit;
    return NULL;
}
