/* The formats that libarchive reads from start to end, as their bytes arrive. */
#include "member.h"

#include "cudaenv/base/libarchive.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct reader {
    struct ce_unpacker *unpacker;
    const struct ce_unpack_rules *rules;
    const struct ce_stream *stream;
    struct archive *archive;
    bool stream_failed;
    struct ce_error stream_error;
};

static la_ssize_t read_stream(struct archive *archive, void *user, const void **bytes)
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

/* Reads the current member, as the `read` of a struct ce_stream. */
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
    return ce_member_count_bytes(reader->unpacker, *size, err) && ce_os_check_interrupt(err);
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
        if (text->size + size > CE_TEXT_MEMBER_LIMIT)
            return ce_fail(err, CE_INTEGRITY, "%s is larger than 16 MiB", name);
    }
    return true;
}

static bool edit_content(struct reader *reader, ce_text_editor *edit, const struct ce_file *output,
                         struct ce_listed *file, struct ce_error *err)
{
    struct ce_buf text = {0};
    bool ok = read_text(reader, file->path, &text, err) &&
              ce_member_write_edited(&reader->unpacker->arena, edit, ce_buf_text(&text), output,
                                     file, err);
    ce_buf_free(&text);
    return ok;
}

static bool write_file(struct reader *reader, struct archive_entry *entry, struct ce_listed *file,
                       struct ce_error *err)
{
    ce_text_editor *edit = ce_member_editor(reader->rules, file->path);
    file->executable = ce_libarchive.entry_perm(entry) & 0100;
    file->modified = CE_MAX(CE_MIN(ce_libarchive.entry_mtime(entry), INT32_MAX), 1);

    struct ce_file output = {0};
    const char *full;
    bool ok = ce_member_make_parents(reader->unpacker, file->path, &full, err) &&
              ce_os_open(full, CE_OPEN_NEW, &output, err) &&
              (edit ? edit_content(reader, edit, &output, file, err)
                    : copy_content(reader, &output, file, err)) &&
              ce_member_close(&output, file, err);
    ce_os_close_quietly(&output);
    return ok;
}

static bool place_member(struct reader *reader, struct archive_entry *entry, const char *member,
                         struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const char *original = ce_libarchive.entry_hardlink(entry);
    bool is_link = ce_libarchive.entry_filetype(entry) == AE_IFLNK, ok;
    struct ce_listed *file;
    if (!ce_member_place(unpacker, reader->rules, member, is_link, &file, err))
        return false;
    if (!file)
        return true;
    if (is_link)
        ok = ce_member_symlink(unpacker, reader->rules, member, ce_libarchive.entry_symlink(entry),
                               file, err);
    else if (original)
        ok = ce_member_hard_link(unpacker, reader->rules, member, original, file, err);
    else if (ce_libarchive.entry_filetype(entry) == AE_IFREG &&
             !ce_libarchive.entry_sparse_count(entry))
        ok = write_file(reader, entry, file, err);
    else
        ok = ce_member_refuse(unpacker, member, "is not a plain file, folder or link", err);
    if (ok && (!is_link || file->target))
        ce_member_list(unpacker, file);
    return ok;
}

static bool take_member(struct reader *reader, struct archive_entry *entry, struct ce_error *err)
{
    struct ce_unpacker *unpacker = reader->unpacker;
    const char *name = ce_libarchive.entry_pathname(entry);
    if (!name)
        return ce_fail(err, CE_FAILED, "it has a member whose name needs a UTF-8 locale");
    if (!ce_member_check(unpacker, name, err))
        return false;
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
    /* The SHA-256 of the whole archive covers every byte, so the CRCs add nothing. */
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
    bool ok =
        ce_libarchive.read_open(reader.archive, &reader, NULL, read_stream, NULL) == ARCHIVE_OK ||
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
