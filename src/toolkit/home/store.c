#include "store.h"

#include "cudaenv/core/text.h"
#include "toolkit/catalog/archive.h"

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
    if (ok && !ce_equal(lines.items[0], HEADER))
        return ce_fail_too_new(err, path);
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

/* Works as ce_listed_problem does, but reads the file only if its inode has changed after the time
 * `checked`. */
static const char *listed_problem_since(const struct ce_listed *file, const char *root,
                                        int64_t checked)
{
    struct ce_arena arena = {0};
    const char *problem = problem_at(&arena, file, ce_path_join(&arena, root, file->path), checked);
    ce_arena_free(&arena);
    return problem;
}

const char *ce_listed_problem(const struct ce_listed *file, const char *root, enum ce_check check)
{
    return listed_problem_since(file, root, check == CE_CHECK_METADATA ? INT64_MAX : INT64_MIN);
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

#define FLUSHED "flushed"

const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive)
{
    struct ce_buf key = {0};
    ce_buf_add(&key, ce_digest_hex(&archive->sha256).text);
    if (archive->variant)
        ce_buf_format(&key, "-%s", archive->variant);
    if (archive->subset != CE_SUBSET_ALL)
        ce_buf_format(&key, "-%s", ce_subset_name(archive->subset));
    else if (archive->without_static)
        ce_buf_add(&key, "-shared");
    return ce_buf_finish(&key, arena);
}

const char *ce_store_path(const struct ce_context *context, const char *key)
{
    return ce_format(context->arena, "%s/store/%s", context->home, key);
}

bool ce_store_keeps(const struct ce_archive *archive, const char *path)
{
    bool is_static = strstr(ce_path_name(path), "_static");
    if (ce_path_inside(path, CE_LICENCE_FOLDER))
        return true;
    switch (archive->subset) {
    case CE_SUBSET_HEADERS:
        /* On Windows, an import library does the work of a stub. */
        return ce_path_inside(path, "include") || strstr(path, "/include/") ||
               (!is_static && (ce_layout_is_stub(path) || ce_ends_with(path, ".lib")));
    case CE_SUBSET_RUNTIME:
        return ce_layout_is_shared_library(path) && !ce_layout_is_stub(path);
    default:
        return !(archive->without_static && is_static && ce_ends_with(path, ".a"));
    }
}

const char *ce_store_find(const struct ce_context *context, const struct ce_archive *archive)
{
    /* Each of these holds all the files of those before it. */
    struct ce_archive forms[] = {*archive, *archive, *archive};
    forms[1].subset = forms[2].subset = CE_SUBSET_ALL;
    forms[1].without_static = archive->without_static || archive->subset != CE_SUBSET_ALL;
    forms[2].without_static = false;

    struct ce_strings homes = ce_homes(context);
    CE_EACH (home, &homes) {
        for (size_t i = 0; i < CE_COUNT(forms); i++) {
            const char *folder = ce_format(context->arena, "%s/store/%s", *home,
                                           ce_store_key(context->arena, &forms[i]));
            if (ce_type_of(folder) != CE_ABSENT)
                return folder;
        }
    }
    return NULL;
}

static const char *stamp_of(struct ce_arena *arena, const char *folder)
{
    return ce_format(arena, "%s/" CE_STAMPS_FOLDER "/%s",
                     ce_path_parent(arena, ce_path_parent(arena, folder)), ce_path_name(folder));
}

/* Without a flush, a stamp holds only until the next boot. Its change time is from the same clock
 * as the files', and its other time is the earlier one in a home that has been copied. */
static int64_t time_checked(struct ce_arena *arena, const char *folder)
{
    const char *stamp = stamp_of(arena, folder), *text;
    struct ce_stat stat;
    struct ce_error ignored;
    bool holds = ce_os_stat(stamp, &stat, &ignored) &&
                 ce_read_text(arena, stamp, CE_KIB, &text, &ignored) &&
                 (ce_equal(text, FLUSHED) || ce_equal(text, ce_os_boot_id(arena)));
    return holds ? CE_MIN(stat.changed, stat.modified) : INT64_MIN;
}

struct folder_check {
    struct ce_listing listing;
    const char *files;
    int64_t checked;
};

/* The store has symbolic links only in the listing. */
static bool check_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct folder_check *check = user;
    const struct ce_listed *file = &check->listing.items[index];
    return file->target || !listed_problem_since(file, check->files, check->checked) ||
           ce_fail(err, CE_INTEGRITY, "%s has changed", file->path);
}

static bool is_sound(const char *folder, int64_t checked, unsigned jobs)
{
    struct ce_arena arena = {0};
    struct ce_error ignored;
    struct folder_check check = {.files = ce_path_join(&arena, folder, CE_STORE_FILES),
                                 .checked = checked};
    bool sound = ce_listing_read(&arena, ce_path_join(&arena, folder, CE_STORE_LISTING),
                                 &check.listing, &ignored) &&
                 ce_parallel(jobs, check.listing.count, check_file, &check, &ignored);
    ce_arena_free(&arena);
    return sound;
}

bool ce_store_has(const struct ce_context *context, const struct ce_archive *archive,
                  enum ce_check check)
{
    const char *folder = ce_store_find(context, archive);
    return folder &&
           is_sound(folder,
                    check == CE_CHECK_METADATA ? time_checked(context->arena, folder) : INT64_MIN,
                    context->jobs);
}

bool ce_store_folder_is_sound(const char *folder)
{
    return is_sound(folder, INT64_MAX, 1);
}

static const char *find_own(const struct ce_context *context, const struct ce_archive *archive)
{
    const char *folder = ce_store_find(context, archive);
    return folder && ce_equal(folder, ce_store_path(context, ce_path_name(folder))) ? folder : NULL;
}

void ce_store_stamp(const struct ce_context *context, struct ce_home_session *session,
                    const struct ce_archives *archives, bool flushed)
{
    struct ce_arena *arena = context->arena;
    const char *text = flushed ? FLUSHED : ce_os_boot_id(arena);
    struct ce_error only_costs_a_check;
    CE_EACH (archive, archives) {
        const char *folder = find_own(context, archive);
        if (!folder)
            continue;
        const char *stamp = stamp_of(arena, folder);
        if (ce_make_parents(stamp, &only_costs_a_check) &&
            ce_os_output(stamp, false, text, strlen(text), &only_costs_a_check))
            CE_PUSH(arena, &session->stamps, stamp);
    }
}

static bool is_covered(void *user, const char *path, const char *relative,
                       const struct ce_stat *stat, struct ce_error *err)
{
    (void)relative;
    return stat->changed <= *(const int64_t *)user ||
           ce_fail(err, CE_INTEGRITY, "%s has changed", path);
}

void ce_store_keep_stamps(const struct ce_context *context, struct ce_home_session *session,
                          const struct ce_archives *archives)
{
    struct ce_arena *arena = context->arena;
    struct ce_error ignored;
    CE_EACH (archive, archives) {
        const char *folder = find_own(context, archive);
        if (!folder)
            continue;
        int64_t checked = time_checked(arena, folder);
        if (ce_walk(folder, is_covered, &checked, &ignored))
            CE_PUSH(arena, &session->stamps, stamp_of(arena, folder));
    }
}

struct ce_archives ce_store_lacks(const struct ce_context *context,
                                  const struct ce_archives *archives)
{
    struct ce_archives lacking = {0};
    CE_EACH (archive, archives)
        if (!ce_store_find(context, archive))
            CE_PUSH(context->arena, &lacking, *archive);
    return lacking;
}

/* The search is for the narrowest form, since that finds the others too. */
static bool is_stored_empty(const struct ce_context *context, struct ce_archive archive)
{
    struct ce_listing listing = {0};
    struct ce_error ignored;
    archive.without_static = true;
    const char *folder = ce_store_find(context, &archive);
    return folder &&
           ce_listing_read(context->arena, ce_path_join(context->arena, folder, CE_STORE_LISTING),
                           &listing, &ignored) &&
           !listing.count;
}

void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives)
{
    struct ce_archives all = *archives;
    *archives = (struct ce_archives){0};
    CE_EACH (archive, &all)
        if (!ce_archive_is_in_installer(archive) || !is_stored_empty(context, *archive))
            CE_PUSH(context->arena, archives, *archive);
}
