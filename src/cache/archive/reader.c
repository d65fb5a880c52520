#include "reader.h"

#include <libdeflate.h>
#include <stdio.h>

#define BLOCK_SIZE (256 * CE_KIB)

struct ce_archive_reader {
    struct archive *archive;
    struct ce_file file;
    uint64_t size;
    uint64_t position;
    struct ce_error read_error; /* It has a message once a read has failed. */
    unsigned char block[BLOCK_SIZE];
};

static la_ssize_t on_read(struct archive *archive, void *user, const void **bytes)
{
    (void)archive;
    struct ce_archive_reader *reader = user;
    size_t got;
    if (!ce_os_read(&reader->file, reader->position, reader->block, BLOCK_SIZE, &got,
                    &reader->read_error))
        return -1;
    reader->position += got;
    *bytes = reader->block;
    return (la_ssize_t)got;
}

static la_int64_t on_seek(struct archive *archive, void *user, la_int64_t offset, int whence)
{
    (void)archive;
    struct ce_archive_reader *reader = user;
    uint64_t start = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? reader->position : reader->size;
    if (start + (uint64_t)offset > INT64_MAX)
        return ARCHIVE_FATAL;
    reader->position = start + (uint64_t)offset;
    return (la_int64_t)reader->position;
}

static bool fail_reading(const struct ce_archive_reader *reader, struct ce_error *err)
{
    const char *cause = ce_libarchive.error_string(reader->archive);
    if (!*reader->read_error.message)
        return ce_fail(err, CE_INTEGRITY, "it is damaged, or is no tar, zip or 7z archive: %s",
                       cause ? cause : "it is cut short");
    *err = reader->read_error;
    return false;
}

/* With `as_stream`, the whole decompressed file is one member. */
static bool start(struct ce_archive_reader *reader, bool as_stream, struct ce_error *err)
{
    if (reader->archive)
        ce_libarchive.read_free(reader->archive);
    struct archive *archive = reader->archive = ce_libarchive.read_new();
    reader->position = 0;
    ce_libarchive.read_support_filter_gzip(archive);
    ce_libarchive.read_support_filter_xz(archive);
    ce_libarchive.read_support_filter_zstd(archive);
    if (as_stream) {
        ce_libarchive.read_support_format_raw(archive);
    } else {
        ce_libarchive.read_support_format_tar(archive);
        ce_libarchive.read_support_format_zip_seekable(archive);
        ce_libarchive.read_support_format_7zip(archive);
    }
    ce_libarchive.read_set_seek_callback(archive, on_seek);
    return ce_libarchive.read_open(archive, reader, NULL, on_read, NULL) == ARCHIVE_OK ||
           fail_reading(reader, err);
}

static uint32_t little_endian(const unsigned char *bytes)
{
    return (uint32_t)bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 |
           (uint32_t)bytes[3] << 24;
}

/* A tar ends before its compressed stream does, where the checksum is, and libarchive never tests
 * that of gzip. A gzip file ends with the CRC and the size of its last member, which say nothing
 * about a file of several members. */
static bool check_stream(struct ce_archive_reader *reader, struct ce_error *err)
{
    struct archive_entry *stream;
    uint32_t crc = 0, total = 0;
    unsigned char trailer[8];
    size_t size;
    if (!start(reader, true, err))
        return false;
    int filter = ce_libarchive.filter_code(reader->archive, 0);
    if (filter == ARCHIVE_FILTER_NONE)
        return true;
    if (!ce_archive_reader_next(reader, &stream, err))
        return false;
    for (const void *bytes = stream; bytes;) {
        uint64_t offset;
        if (!ce_archive_reader_block(reader, &bytes, &size, &offset, err))
            return false;
        if (bytes && filter == ARCHIVE_FILTER_GZIP) {
            crc = libdeflate_crc32(crc, bytes, size);
            total += (uint32_t)size;
        }
    }
    if (filter != ARCHIVE_FILTER_GZIP)
        return true;
    if (!ce_os_read(&reader->file, reader->size - sizeof trailer, trailer, sizeof trailer, &size,
                    err))
        return false;
    return size != sizeof trailer || little_endian(trailer + 4) != total ||
           little_endian(trailer) == crc ||
           ce_fail(err, CE_INTEGRITY, "it is damaged: its checksum is wrong");
}

bool ce_archive_reader_open(struct ce_arena *arena, const char *path,
                            struct ce_archive_reader **opened, struct ce_error *err)
{
    struct ce_archive_reader *reader = *opened = CE_NEW(arena, struct ce_archive_reader, 1);
    struct ce_stat stat;
    if (!ce_libarchive_load(err) || !ce_os_open(path, CE_OPEN_READ, &reader->file, err) ||
        !ce_os_file_stat(&reader->file, &stat, err))
        return false;
    if (stat.type != CE_REGULAR)
        return ce_fail(err, CE_FAILED, "it is not a file");
    reader->size = stat.size;
    return check_stream(reader, err) && start(reader, false, err);
}

/* libarchive warns of a name that it cannot convert to the locale, and gives its bytes. */
bool ce_archive_reader_next(struct ce_archive_reader *reader, struct archive_entry **member,
                            struct ce_error *err)
{
    int result = ce_libarchive.read_next_header(reader->archive, member);
    if (result == ARCHIVE_EOF)
        *member = NULL;
    return result == ARCHIVE_OK || result == ARCHIVE_WARN || result == ARCHIVE_EOF ||
           fail_reading(reader, err);
}

bool ce_archive_reader_block(struct ce_archive_reader *reader, const void **bytes, size_t *size,
                             uint64_t *offset, struct ce_error *err)
{
    la_int64_t at = 0;
    int result = ce_libarchive.read_data_block(reader->archive, bytes, size, &at);
    *offset = (uint64_t)at;
    if (result == ARCHIVE_EOF)
        *bytes = NULL;
    else if (result != ARCHIVE_OK)
        return fail_reading(reader, err);
    else if (!*bytes)
        *bytes = "";
    return ce_os_check_interrupt(err);
}

void ce_archive_reader_close(struct ce_archive_reader *reader)
{
    if (reader->archive)
        ce_libarchive.read_free(reader->archive);
    ce_os_close_quietly(&reader->file);
}
