#include "unpack.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/libarchive.h"
#include "cudaenv/base/move.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define TEXT_LIMIT (16 * CE_MIB)

struct reader {
    struct ce_unpacker *unpacker;
    const struct ce_unpack_rules *rules;
    const struct ce_stream *stream;
    struct archive *archive;
    bool stream_failed;
    struct ce_error stream_error;
};

static la_ssize_t feed(struct archive *archive, void *user, const void **bytes)
{
    (void)archive;
    struct reader *reader = user;
    size_t size = 0;
    if (!reader->stream_failed)
        reader->stream_failed =
            !reader->stream->read(reader->stream->user, bytes, &size, &reader->stream_error);
    return reader->stream_failed ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *user, la_int64_t offset, int origin)
{
    (void)archive;
    const struct ce_stream *stream = ((struct reader *)user)->stream;
    return stream->seek(stream->user, offset, origin);
}

static bool fail_reading(const struct reader *reader, struct ce_error *err)
{
    const char *cause = ce_libarchive.error_string(reader->archive);
    if (!reader->stream_failed)
        return ce_fail(err, CE_INTEGRITY, "%s", cause ? cause : "it is not a valid archive");
    *err = reader->stream_error;
    return false;
}

/* The current member as a stream. */
static bool read_member(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct reader *reader = user;
    la_int64_t offset;
    int result;
    do
        result = ce_libarchive.read_data_block(reader->archive, bytes, size, &offset);
    while (result == ARCHIVE_OK && !*size);
    if (result == ARCHIVE_EOF)
        *size = 0;
    else if (result != ARCHIVE_OK)
        return fail_reading(reader, err);
    reader->unpacker->bytes += *size;
    if (reader->unpacker->bytes > CE_UNPACKED_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it unpacks to more than 64 GiB");
    return ce_os_check_interrupt(err);
}

static bool copy_content(struct reader *reader, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    if (!reader->unpacker->hash)
        reader->unpacker->hash = ce_sha256_new();
    struct ce_sha256 *hash = reader->rules->index ? NULL : reader->unpacker->hash;
    const void *bytes;
    for (size_t size = 1; size; file->size += size) {
        if (!read_member(reader, &bytes, &size, err) ||
            !ce_os_write(output, file->size, bytes, size, err))
            return false;
        if (hash)
            ce_sha256_add(hash, bytes, size);
    }
    if (hash)
        file->sha256 = ce_sha256_finish(hash);
    return true;
}

static bool read_text(struct reader *reader, const char *name, struct ce_buf *text,
                      struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size; ce_buf_add_bytes(text, bytes, size)) {
        if (!read_member(reader, &bytes, &size, err))
            return false;
        if (text->size + size > TEXT_LIMIT)
            return ce_fail(err, CE_INTEGRITY, "%s is larger than 16 MiB", name);
    }
    return true;
}

static bool edit_content(struct reader *reader, ce_text_editor *edit, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = read_text(reader, file->path, &text, err);
    const char *edited = edit(&reader->unpacker->arena, ce_buf_text(&text));
    ce_buf_free(&text);
    file->size = strlen(edited);
    file->sha256 = ce_sha256_of(edited, file->size);
    return ok && ce_os_write(output, 0, edited, file->size, err);
}

static bool prepare_place(struct ce_unpacker *unpacker, const char *path, const char **full,
                          struct ce_error *err)
{
    *full = ce_path_join(&unpacker->arena, unpacker->folder, path);
    const char *parent = ce_path_parent(&unpacker->arena, *full), *last = unpacker->last_parent;
    unpacker->last_parent = parent;
    return (last && ce_equal(parent, last)) || ce_make_folders(parent, err);
}

/* Files keep the archive's time, so that a build which was cached against one copy of the toolkit
 * finds no header newer on the next machine. */
static bool write_file(struct reader *reader, struct archive_entry *entry, struct ce_listed *file,
                       struct ce_error *err)
{
    ce_text_editor *edit = reader->rules->editor_for ? reader->rules->editor_for(file->path) : NULL;
    if (!edit)
        edit = ce_layout_editor_for(file->path);
    file->executable = ce_libarchive.entry_perm(entry) & 0100;
    file->modified = CE_MAX(CE_MIN(ce_libarchive.entry_mtime(entry), INT32_MAX), 1);

    struct ce_file output = {0};
    const char *full;
    bool ok = prepare_place(reader->unpacker, file->path, &full, err) &&
              ce_os_open(full, CE_OPEN_NEW, &output, err) &&
              (edit ? edit_content(reader, edit, &output, file, err)
                    : copy_content(reader, &output, file, err)) &&
              ce_os_file_set_mode_and_time(&output, file->executable ? 0555 : 0444,
                                           file->modified * CE_SECOND, err) &&
              ce_os_close(&output, err);
    ce_os_close_quietly(&output);
    return ok;
}

static bool refuse(struct ce_unpacker *unpacker, const char *member, const char *why,
                   struct ce_error *err)
{
    return ce_fail(err, CE_INTEGRITY, "its member '%.200s' %s",
                   ce_percent_encode(&unpacker->arena, member, "/ +"), why);
}

/* The place of a member that another one refers to, or NULL when that is outside. */
static const char *place_of_target(struct reader *reader, const char *member)
{
    member = ce_path_clean(&reader->unpacker->arena, member);
    const char *place =
        ce_listing_accepts(member) ? reader->rules->place(reader->unpacker, member, false) : NULL;
    return place && ce_listing_accepts(place) ? place : NULL;
}

/* The target is rewritten between the two places. That leaves ".." only at its start, where the
 * link's own folders, which are real, bound it. */
static bool list_symlink(struct reader *reader, const char *member, const char *target,
                         struct ce_listed *file, struct ce_error *err)
{
    struct ce_arena *arena = &reader->unpacker->arena;
    const char *place =
        !target || *target == '/'
            ? NULL
            : place_of_target(reader, ce_path_join(arena, ce_path_parent(arena, member), target));
    if (!place)
        return reader->rules->route ||
               refuse(reader->unpacker, member, "links to outside its folder", err);
    /* Two folders of the archive are one here, so a link between them would lead to itself. */
    if (!ce_equal(place, file->path))
        file->target = ce_path_relative(arena, ce_path_parent(arena, file->path), place);
    return true;
}

static bool write_hard_link(struct reader *reader, const char *member, const char *target,
                            struct ce_listed *file, struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const char *path = file->path, *place = place_of_target(reader, target), *full;
    const struct ce_listed *original = place ? ce_map_get(&unpacker->placed, place) : NULL;
    if (!original || original->target)
        return refuse(unpacker, member, "is a hard link to no file of the archive", err);
    *file = *original;
    file->path = path;
    return prepare_place(unpacker, path, &full, err) &&
           ce_link_or_copy(ce_path_join(&unpacker->arena, unpacker->folder, place), full, err);
}

static bool is_wanted(const struct ce_unpacker *unpacker, const char *path)
{
    bool is_static = ce_ends_with(path, ".a") && strstr(ce_path_name(path), "_static");
    return !ce_equal(path, CE_VERSION_FILE) && !(is_static && unpacker->archive->without_static) &&
           !ce_map_get(&unpacker->placed, path);
}

static bool place_member(struct reader *reader, struct archive_entry *entry, const char *member,
                         struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    bool is_link = ce_libarchive.entry_filetype(entry) == AE_IFLNK, ok;
    const char *path = reader->rules->place(unpacker, member, is_link);
    if (!path || !is_wanted(unpacker, path))
        return true;
    struct ce_listed *file = CE_NEW(&unpacker->arena, struct ce_listed, 1);
    file->path = path;
    if (!ce_listing_accepts(path) || (unpacker->platform->windows && strchr(path, ':')))
        return refuse(unpacker, member, "has a name that a toolkit cannot hold", err);
    if (is_link)
        ok = list_symlink(reader, member, ce_libarchive.entry_symlink(entry), file, err);
    else if (ce_libarchive.entry_hardlink(entry))
        ok = write_hard_link(reader, member, ce_libarchive.entry_hardlink(entry), file, err);
    else if (ce_libarchive.entry_filetype(entry) == AE_IFREG &&
             !ce_libarchive.entry_sparse_count(entry))
        ok = write_file(reader, entry, file, err);
    else
        return refuse(unpacker, member, "is not a plain file, folder or link", err);
    if (is_link && !file->target)
        return ok;
    ce_map_add(&unpacker->placed, path, file);
    CE_PUSH(&unpacker->arena, &unpacker->listing, *file);
    return ok;
}

static bool take_member(struct reader *reader, struct archive_entry *entry, struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const char *name = ce_libarchive.entry_pathname(entry);
    if (++unpacker->members > CE_MEMBER_LIMIT)
        return ce_fail(err, CE_INTEGRITY, "it has more than %d members", CE_MEMBER_LIMIT);
    if (!name)
        return ce_fail(err, CE_FAILED, "it has a member whose name needs a UTF-8 locale");
    if (*name == '/' || strstr(ce_format(&unpacker->arena, "/%s/", name), "/../"))
        return refuse(unpacker, name, "leaves its folder", err);
    if (ce_libarchive.entry_filetype(entry) == AE_IFDIR)
        return true;
    const char *member = ce_path_clean(&unpacker->arena, name);
    if (reader->rules->index && ce_equal(member, reader->rules->index))
        return read_text(reader, member, &unpacker->index, err);
    if (reader->rules->route) {
        struct ce_unpacker *chosen = reader->rules->route(reader->stream->user, member);
        reader->unpacker = chosen ? chosen : unpacker;
        /* The name is copied, since each unpacker's listing may outlive the others. */
        bool ok = !chosen || place_member(reader, entry, ce_copy(&chosen->arena, member), err);
        reader->unpacker = unpacker;
        return ok;
    }
    if (!reader->rules->rules_inside)
        return place_member(reader, entry, member, err);
    const struct ce_unpack_rules *inner = reader->rules->rules_inside(member);
    return !inner ||
           ce_unpack_stream(unpacker, &(struct ce_stream){read_member, reader, NULL}, inner, err);
}

static struct archive *new_archive(const struct ce_stream *stream)
{
    struct archive *archive = ce_libarchive.read_new();
    if (stream->seek) {
        ce_libarchive.read_support_format_7zip(archive);
        ce_libarchive.read_set_seek_callback(archive, seek);
        return archive;
    }
    ce_libarchive.read_support_filter_bzip2(archive);
    ce_libarchive.read_support_filter_xz(archive);
    ce_libarchive.read_support_filter_zstd(archive);
    ce_libarchive.read_support_filter_gzip(archive);
    ce_libarchive.read_support_format_tar(archive);
    ce_libarchive.read_support_format_zip_streamable(archive);
    /* The SHA-256 of the whole archive vouches for every byte. */
    ce_libarchive.read_set_format_option(archive, "zip", "ignorecrc32", "1");
    return archive;
}

bool ce_unpack_stream(struct ce_unpacker *unpacker, const struct ce_stream *stream,
                      const struct ce_unpack_rules *rules, struct ce_error *err)
{
    if (!ce_libarchive_load(err))
        return false;
    struct reader reader = {
        .unpacker = unpacker, .rules = rules, .stream = stream, .archive = new_archive(stream)};
    bool ok = ce_libarchive.read_open(reader.archive, &reader, NULL, feed, NULL) == ARCHIVE_OK ||
              fail_reading(&reader, err);
    while (ok) {
        struct archive_entry *entry;
        int result = ce_libarchive.read_next_header(reader.archive, &entry);
        if (result == ARCHIVE_EOF)
            break;
        ok = result == ARCHIVE_OK || result == ARCHIVE_WARN ? take_member(&reader, entry, err)
                                                            : fail_reading(&reader, err);
    }
    ce_libarchive.read_free(reader.archive);
    return ok;
}

void ce_unpacker_free(struct ce_unpacker *unpacker)
{
    ce_sha256_free(unpacker->hash);
    ce_buf_free(&unpacker->index);
    ce_map_free(&unpacker->placed);
    ce_arena_free(&unpacker->arena);
}
