#include "cudaenv/toolkit/listing.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

#define MAGIC "cudaenv-listing\t"
#define HEADER MAGIC "1"
#define LISTING_LIMIT (256 * CE_MIB)

bool ce_listing_accepts(const char *path)
{
    for (const unsigned char *c = (const unsigned char *)path; *c; c++)
        if (*c < ' ' || *c == '\\')
            return false;
    return strlen(path) <= 1000 && ce_path_is_plain(path) &&
           !ce_path_inside(path, CE_RECORD_FOLDER);
}

bool ce_listing_write(const struct ce_listing *listing, const char *path, struct ce_error *err)
{
    struct ce_buf text = {0};
    ce_buf_add(&text, HEADER "\n");
    CE_EACH (file, listing) {
        if (file->target)
            ce_buf_format(&text, "link\t%s\t%s\n", file->path, file->target);
        else
            ce_buf_format(&text, "%s\t%s\t%" PRIu64 "\t%" PRId64 "\t%s\n",
                          file->executable ? "program" : "file", file->path, file->size,
                          file->modified, ce_digest_hex(&file->sha256).text);
    }
    struct ce_digest checksum = ce_sha256_of(text.data, text.size);
    ce_buf_format(&text, "%s\n", ce_digest_hex(&checksum).text);
    bool ok = ce_write_new_file(path, text.data, text.size, err);
    ce_buf_free(&text);
    return ok;
}

static bool parse_line(struct ce_arena *arena, const char *line, struct ce_listed *file)
{
    struct ce_strings fields = ce_split(arena, line, '\t');
    const char **field = fields.items;
    if (fields.count < 3 || !ce_listing_accepts(field[1]))
        return false;
    *file = (struct ce_listed){.path = field[1], .executable = ce_equal(field[0], "program")};
    if (ce_equal(field[0], "link")) {
        file->target = field[2];
        return true;
    }
    uint64_t modified = 0;
    bool ok = fields.count == 5 && ce_parse_u64(field[2], &file->size) &&
              ce_parse_u64(field[3], &modified) && ce_digest_parse(field[4], &file->sha256);
    file->modified = (int64_t)modified;
    return ok;
}

static bool has_valid_checksum(const char *text, const char *last_line)
{
    size_t size = strlen(text);
    struct ce_digest stated, actual = ce_sha256_of(text, size > 65 ? size - 65 : 0);
    return ce_digest_parse(last_line, &stated) && ce_digest_equal(&stated, &actual);
}

bool ce_listing_read(struct ce_arena *arena, const char *path, struct ce_listing *listing,
                     struct ce_error *err)
{
    const char *text;
    if (!ce_read_text(arena, path, LISTING_LIMIT, &text, err))
        return false;
    struct ce_strings lines = ce_words(arena, text, "\n");
    bool ok = lines.count >= 2 && ce_after(text, MAGIC) &&
              has_valid_checksum(text, lines.items[lines.count - 1]);
    if (ok && !ce_equal(lines.items[0], HEADER)) {
        ce_error_set(err, CE_UNSUPPORTED, "%s was written by a later cudaenv", path);
        return ce_hint(err, "update cudaenv");
    }
    for (size_t i = 1; ok && i + 1 < lines.count; i++) {
        struct ce_listed file;
        if ((ok = parse_line(arena, lines.items[i], &file)))
            CE_PUSH(arena, listing, file);
    }
    return ok || ce_fail(err, CE_INTEGRITY, "%s is damaged", path);
}

static const char *problem_at(struct ce_arena *arena, const struct ce_listed *file,
                              const char *path, int64_t checked)
{
    struct ce_error err;
    struct ce_stat stat;
    struct ce_digest actual;
    const char *target;
    if (!ce_os_stat(path, &stat, &err))
        return "unreadable";
    if (stat.type == CE_ABSENT)
        return "missing";
    if (file->target)
        return ce_os_read_link(arena, path, &target, &err) && ce_equal(target, file->target)
                   ? NULL
                   : "wrong link";
    if (stat.type != CE_REGULAR || stat.size != file->size)
        return "changed";
    if (file->executable && ce_os_traits.kept_modes & 0100 & ~stat.mode)
        return "not executable";
    /* A time can change without the bytes, as when a home is copied. The bytes decide then. */
    if (stat.changed <= checked && stat.modified / CE_SECOND == file->modified)
        return NULL;
    if (!ce_sha256_of_file(path, &actual, &err))
        return "unreadable";
    return ce_digest_equal(&actual, &file->sha256) ? NULL : "changed";
}

const char *ce_listed_problem_since(const struct ce_listed *file, const char *root, int64_t checked)
{
    struct ce_arena arena = {0};
    const char *problem = problem_at(&arena, file, ce_path_join(&arena, root, file->path), checked);
    ce_arena_free(&arena);
    return problem;
}

const char *ce_listed_problem(const struct ce_listed *file, const char *root, enum ce_check check)
{
    return ce_listed_problem_since(file, root, check == CE_CHECK_METADATA ? INT64_MAX : INT64_MIN);
}

bool ce_listed_was_lost(const struct ce_listed *file, const char *root, enum ce_check check)
{
    struct ce_arena arena = {0};
    struct ce_stat stat;
    struct ce_error ignored;
    bool is_file = !file->target &&
                   ce_os_stat(ce_path_join(&arena, root, file->path), &stat, &ignored) &&
                   stat.type == CE_REGULAR;
    ce_arena_free(&arena);
    return is_file && (!stat.size || stat.modified / CE_SECOND == file->modified) &&
           (stat.size != file->size ||
            (check == CE_CHECK_CONTENT && ce_listed_problem(file, root, check)));
}
