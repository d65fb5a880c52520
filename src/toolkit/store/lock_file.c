#include "cudaenv/toolkit/lock_file.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/user_file.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"

#include <assert.h>
#include <inttypes.h>

#define FORMAT 1
#define SIZE_LIMIT (1 * CE_MIB)
#define WITHOUT_STATIC "without-static"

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

bool ce_lock_file_write(const char *path, const struct ce_lock_file *lock, struct ce_error *err)
{
    assert(lock->count);
    struct ce_buf text = {0};
    ce_buf_format(
        &text,
        "# Written by 'cudaenv lock', for 'cudaenv install --locked'.\nformat %d\nrelease %s\n",
        FORMAT, ce_version_show(lock->items->contents.release).text);
    CE_EACH (toolkit, lock) {
        ce_buf_add_char(&text, '\n');
        add_part(&text, "platform", &toolkit->contents, toolkit->without_static);
        CE_EACH (addition, &toolkit->additions)
            add_part(&text, "addition", addition, false);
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
                   ce_hint(err, "run 'cudaenv lock VERSION' to write it again");
        if (parser.format > FORMAT)
            return ce_fail(err, CE_UNSUPPORTED, "%s was written by a later cudaenv", path) ||
                   ce_hint(err, "update cudaenv");
    }
    return (lock->count && !parser.missing) ||
           ce_fail(err, CE_INTEGRITY, "%s is cut short", path) ||
           ce_hint(err, "run 'cudaenv lock VERSION' to write it again");
}

const struct ce_toolkit *ce_lock_file_find(const struct ce_lock_file *lock,
                                           const struct ce_platform *platform)
{
    CE_EACH (toolkit, lock)
        if (toolkit->contents.platform == platform)
            return toolkit;
    return NULL;
}
