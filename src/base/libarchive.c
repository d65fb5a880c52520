#include "cudaenv/base/libarchive.h"

#include "cudaenv/core/text.h"

#define BLOCK_SIZE (256 * CE_KIB)

struct ce_libarchive ce_libarchive;

static bool load(struct ce_error *err)
{
#define SYMBOL(name) {"archive_" #name, &ce_libarchive.name},
    const struct ce_symbol symbols[] = {CE_LIBARCHIVE_FUNCTIONS(SYMBOL)};
    return ce_os_load(CE_LIBRARY_ARCHIVE, symbols, CE_COUNT(symbols), err);
}

bool ce_libarchive_load(struct ce_error *err)
{
    static struct ce_lazy_library library = {
        .name = "libarchive", .load = load, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return ce_lazy_library_require(&library, err);
}

static bool read_file(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct ce_file_stream *input = user;
    *bytes = input->block;
    if (!ce_os_check_interrupt(err) || !ce_os_read(&input->file, input->start + input->position,
                                                   input->block, BLOCK_SIZE, size, err))
        return false;
    input->position += *size;
    if (input->meter)
        ce_meter_add(input->meter, *size);
    return true;
}

static int64_t seek_file(void *user, int64_t offset, int whence)
{
    struct ce_file_stream *input = user;
    uint64_t from = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? input->position : input->size;
    if (from + (uint64_t)offset > INT64_MAX - input->start)
        return ARCHIVE_FATAL;
    input->position = from + (uint64_t)offset;
    return (int64_t)input->position;
}

bool ce_file_stream_open(struct ce_arena *arena, const char *path, uint64_t start,
                         struct ce_file_stream *input, struct ce_error *err)
{
    struct ce_stat stat;
    *input = (struct ce_file_stream){.stream = {read_file, input, seek_file},
                                     .start = start,
                                     .block = ce_alloc(arena, BLOCK_SIZE, 1)};
    if (!ce_os_open(path, CE_OPEN_READ, &input->file, err) ||
        !ce_os_file_stat(&input->file, &stat, err))
        return false;
    input->size = stat.size - CE_MIN(start, stat.size);
    return stat.type == CE_REGULAR || ce_fail(err, CE_FAILED, "it is not a file");
}

static la_ssize_t on_read(struct archive *archive, void *user, const void **bytes)
{
    (void)archive;
    struct ce_archive_reader *reader = user;
    size_t size;
    bool ok = !*reader->stream_error.message &&
              reader->stream.read(reader->stream.user, bytes, &size, &reader->stream_error);
    return ok ? (la_ssize_t)size : ARCHIVE_FATAL;
}

static la_int64_t on_seek(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    (void)archive;
    const struct ce_archive_reader *reader = user;
    return reader->stream.seek(reader->stream.user, offset, whence);
}

static bool fail_reading(const struct ce_archive_reader *reader, struct ce_error *err)
{
    const char *cause = ce_libarchive.error_string(reader->archive);
    if (!*reader->stream_error.message)
        return ce_fail(err, CE_INTEGRITY, "it is damaged, or is no tar, zip or 7z archive: %s",
                       cause ? cause : "it is cut short");
    *err = reader->stream_error;
    return false;
}

static void choose_formats(struct archive *archive, bool seeks)
{
    ce_libarchive.read_support_format_tar(archive);
    if (seeks) {
        ce_libarchive.read_support_format_zip_seekable(archive);
        ce_libarchive.read_support_format_7zip(archive);
        return;
    }
    ce_libarchive.read_support_format_zip_streamable(archive);
    /* Such a stream is a download, whose SHA-256 covers every byte. */
    ce_libarchive.read_set_format_option(archive, "zip", "ignorecrc32", "1");
}

bool ce_archive_reader_open(struct ce_archive_reader *reader, const struct ce_stream *stream,
                            bool whole, struct ce_error *err)
{
    *reader = (struct ce_archive_reader){.stream = *stream};
    if (!ce_libarchive_load(err))
        return false;
    struct archive *archive = reader->archive = ce_libarchive.read_new();
    ce_libarchive.read_support_filter_bzip2(archive);
    ce_libarchive.read_support_filter_gzip(archive);
    ce_libarchive.read_support_filter_xz(archive);
    ce_libarchive.read_support_filter_zstd(archive);
    if (whole)
        ce_libarchive.read_support_format_raw(archive);
    else
        choose_formats(archive, stream->seek);
    if (stream->seek)
        ce_libarchive.read_set_seek_callback(archive, on_seek);
    return ce_libarchive.read_open(archive, reader, NULL, on_read, NULL) == ARCHIVE_OK ||
           fail_reading(reader, err);
}

static struct ce_member describe(struct archive_entry *entry)
{
    const struct ce_libarchive *get = &ce_libarchive;
    const int64_t most = INT64_MAX / CE_SECOND - 1;
    int64_t seconds = CE_MAX(CE_MIN(get->entry_mtime(entry), most), -most);
    unsigned type = get->entry_filetype(entry);
    bool unicode = ce_os_traits.windows_names;
    return (struct ce_member){
        .name = (unicode ? get->entry_pathname_utf8 : get->entry_pathname)(entry),
        .original = (unicode ? get->entry_hardlink_utf8 : get->entry_hardlink)(entry),
        .target = (unicode ? get->entry_symlink_utf8 : get->entry_symlink)(entry),
        .type = type == AE_IFREG   ? CE_REGULAR
                : type == AE_IFDIR ? CE_FOLDER
                : type == AE_IFLNK ? CE_SYMLINK
                                   : CE_SPECIAL,
        .mode = get->entry_perm(entry),
        .size = (uint64_t)get->entry_size(entry),
        .modified = seconds * CE_SECOND + get->entry_mtime_nsec(entry) % CE_SECOND,
        .is_sparse = get->entry_sparse_count(entry),
    };
}

/* libarchive warns of a name that it cannot convert to the locale, and mostly gives its bytes. */
bool ce_archive_reader_next(struct ce_archive_reader *reader, struct ce_member *member,
                            struct ce_error *err)
{
    struct archive_entry *entry;
    int result = ce_libarchive.read_next_header(reader->archive, &entry);
    *member = (struct ce_member){0};
    if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
        return result == ARCHIVE_EOF || fail_reading(reader, err);
    *member = describe(entry);
    return member->name ||
           ce_fail(err, CE_FAILED, "it has a member whose name needs a UTF-8 locale");
}

bool ce_archive_reader_block(struct ce_archive_reader *reader, const void **bytes, size_t *size,
                             uint64_t *offset, struct ce_error *err)
{
    la_int64_t at = 0;
    int result;
    do
        result = ce_libarchive.read_data_block(reader->archive, bytes, size, &at);
    while (result == ARCHIVE_OK && !*size);
    *offset = (uint64_t)at;
    if (result == ARCHIVE_EOF)
        *size = 0;
    else if (result != ARCHIVE_OK)
        return fail_reading(reader, err);
    return ce_os_check_interrupt(err);
}

void ce_archive_reader_close(struct ce_archive_reader *reader)
{
    if (reader->archive)
        ce_libarchive.read_free(reader->archive);
    reader->archive = NULL;
}

/* Windows would take a backslash or a colon for more than a name. */
bool ce_member_name_escapes(const char *name)
{
    return *name == '/' || ce_equal(name, "..") || ce_after(name, "../") || strstr(name, "/../") ||
           ce_ends_with(name, "/..") || (ce_os_traits.windows_names && strpbrk(name, "\\:"));
}
