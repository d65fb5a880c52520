#include "cudaenv/toolkit/lock_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/user_file.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

#define FORMAT 1
#define SIZE_LIMIT (1 * CE_MIB)
#define SHARED "without-static"

bool ce_lock_file_write(const char *path, const struct ce_lock_file *lock, struct ce_error *err)
{
    struct ce_buf text = {0};
    ce_buf_format(
        &text,
        "# Written by 'cudaenv lock', for 'cudaenv install --locked'.\nformat %d\nrelease %s\n",
        FORMAT, ce_version_show(lock->items->contents.release).text);
    CE_EACH (toolkit, lock) {
        const struct ce_release_contents *contents = &toolkit->contents;
        ce_buf_format(&text, "\nplatform %s %s %zu%s\n", contents->platform->name, contents->source,
                      contents->archives.count, toolkit->without_static ? " " SHARED : "");
        CE_EACH (archive, &contents->archives)
            ce_buf_format(&text, "archive %s %s %s %s %" PRIu64 " %s %s%s\n", archive->component,
                          archive->version, archive->source,
                          archive->variant ? archive->variant : "-", archive->size,
                          ce_digest_hex(&archive->sha256).text, archive->file,
                          archive->without_static ? " " SHARED : "");
    }
    bool ok = ce_replace_file(path, text.data, text.size, err);
    ce_buf_free(&text);
    return ok;
}

struct parser {
    struct ce_arena *arena;
    struct ce_lock_file *lock;
    uint64_t format;
    struct ce_version release;
    uint64_t missing; /* archives that the last platform's line announced and that have not come */
};

/* Whether the line has this many words, or one more that says "without-static". */
static bool has_words(const struct ce_strings *words, size_t count, bool *without_static)
{
    *without_static = words->count == count + 1 && ce_equal(words->items[count], SHARED);
    return words->count == count + *without_static;
}

static bool parse_platform(struct parser *parser, const struct ce_strings *words)
{
    struct ce_toolkit toolkit = {.contents.release = parser->release};
    struct ce_error ignored;
    if (!parser->release.count || parser->missing ||
        !has_words(words, 4, &toolkit.without_static) ||
        !ce_platform_find(words->items[1], &toolkit.contents.platform, &ignored) ||
        !ce_is_plain_word(toolkit.contents.source = words->items[2]) ||
        !ce_parse_u64(words->items[3], &parser->missing) || !parser->missing)
        return false;
    CE_PUSH(parser->arena, parser->lock, toolkit);
    return true;
}

static bool parse_archive(struct parser *parser, const struct ce_strings *words)
{
    const char *const *word = words->items;
    struct ce_archive archive = {0};
    if (!parser->missing || !has_words(words, 8, &archive.without_static) ||
        !ce_is_plain_word(archive.component = word[1]) ||
        !ce_is_plain_word(archive.version = word[2]) ||
        !ce_is_plain_word(archive.source = word[3]) ||
        (!ce_equal(word[4], "-") && !ce_is_plain_word(archive.variant = word[4])) ||
        !ce_parse_u64(word[5], &archive.size) || archive.size > CE_ARCHIVE_SIZE_LIMIT ||
        !ce_digest_parse(word[6], &archive.sha256) ||
        !ce_is_relative_address(parser->arena, archive.file = word[7]))
        return false;
    parser->missing--;
    CE_PUSH(parser->arena, &parser->lock->items[parser->lock->count - 1].contents.archives,
            archive);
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
    return ce_equal(kind, "platform") ? parse_platform(parser, words)
                                      : ce_equal(kind, "archive") && parse_archive(parser, words);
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
                   ce_hint(err, "run 'cudaenv lock' to write it again");
        if (parser.format > FORMAT)
            return ce_fail(err, CE_UNSUPPORTED, "%s was written by a later cudaenv", path) ||
                   ce_hint(err, "update cudaenv");
    }
    return (lock->count && !parser.missing) ||
           ce_fail(err, CE_INTEGRITY, "%s is cut short", path) ||
           ce_hint(err, "run 'cudaenv lock' to write it again");
}
