/* Reading archives through libarchive. It is loaded at first use: with the libxml2, ICU and
 * libstdc++ that it brings, it would be a third of the time of "env". */
#ifndef CUDAENV_BASE_LIBARCHIVE_H
#define CUDAENV_BASE_LIBARCHIVE_H

#include "cudaenv/base/context.h"
#include "cudaenv/os/os.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define CE_LIBARCHIVE_FUNCTIONS(X) \
    X(entry_copy_hardlink) \
    X(entry_copy_pathname) \
    X(entry_copy_symlink) \
    X(entry_filetype) \
    X(entry_free) \
    X(entry_hardlink) \
    X(entry_hardlink_utf8) \
    X(entry_mtime) \
    X(entry_mtime_nsec) \
    X(entry_new) \
    X(entry_pathname) \
    X(entry_pathname_utf8) \
    X(entry_perm) \
    X(entry_set_filetype) \
    X(entry_set_hardlink_utf8) \
    X(entry_set_mtime) \
    X(entry_set_pathname_utf8) \
    X(entry_set_perm) \
    X(entry_set_size) \
    X(entry_set_symlink_utf8) \
    X(entry_size) \
    X(entry_sparse_count) \
    X(entry_symlink) \
    X(entry_symlink_utf8) \
    X(error_string) \
    X(filter_code) \
    X(read_data_block) \
    X(read_free) \
    X(read_new) \
    X(read_next_header) \
    X(read_open) \
    X(read_set_format_option) \
    X(read_set_seek_callback) \
    X(read_support_filter_bzip2) \
    X(read_support_filter_gzip) \
    X(read_support_filter_xz) \
    X(read_support_filter_zstd) \
    X(read_support_format_7zip) \
    X(read_support_format_raw) \
    X(read_support_format_tar) \
    X(read_support_format_zip_seekable) \
    X(read_support_format_zip_streamable) \
    X(write_add_filter) \
    X(write_close) \
    X(write_data) \
    X(write_free) \
    X(write_header) \
    X(write_new) \
    X(write_open) \
    X(write_set_bytes_in_last_block) \
    X(write_set_bytes_per_block) \
    X(write_set_format)
/* clang-format on */

struct ce_libarchive {
#define CE_LIBARCHIVE_MEMBER(name) __typeof__ (&archive_##name)(name);
    CE_LIBARCHIVE_FUNCTIONS(CE_LIBARCHIVE_MEMBER)
};

/* Usable once ce_libarchive_load has succeeded. */
extern struct ce_libarchive ce_libarchive;

bool ce_libarchive_load(struct ce_error *err);

struct ce_stream {
    /* Returns the next bytes, which stay valid until the next call. A size of 0 marks the end. */
    bool (*read)(void *user, const void **bytes, size_t *size, struct ce_error *err);
    void *user;
    /* Works as lseek does, or is NULL. */
    int64_t (*seek)(void *user, int64_t offset, int whence);
};

/* The bytes of a file from `start` on. The caller closes `file`, after a failure too. */
struct ce_file_stream {
    struct ce_stream stream;
    struct ce_file file;
    uint64_t start;
    uint64_t size;
    uint64_t position;
    void *block;
    struct ce_progress_meter *meter; /* The caller may set this, to count the bytes read. */
};

bool ce_file_stream_open(struct ce_arena *arena, const char *path, uint64_t start,
                         struct ce_file_stream *input, struct ce_error *err);

/* The strings last until the next member is read, and are NULL where the member has none. */
struct ce_member {
    const char *name;
    const char *original; /* The member is a hard link to this earlier one. */
    const char *target;
    enum ce_file_type type;
    uint32_t mode;
    uint64_t size;
    int64_t modified;
    bool is_sparse;
};

/* A zeroed reader is closed. */
struct ce_archive_reader {
    struct archive *archive;
    struct ce_stream stream;
    struct ce_error stream_error; /* It has a message once the stream has failed. */
};

/* Opens a zip, or a tar that is plain or compressed with xz, zstd, bzip2 or gzip. A 7z takes a
 * stream that can seek, and only with one are a zip's CRCs tested. With `whole`, all that the
 * stream decompresses to is one member. Damage is CE_INTEGRITY in all of these functions. Close the
 * reader after a failure too. */
bool ce_archive_reader_open(struct ce_archive_reader *reader, const struct ce_stream *stream,
                            bool whole, struct ce_error *err);
/* After the last member, the name is NULL. */
bool ce_archive_reader_next(struct ce_archive_reader *reader, struct ce_member *member,
                            struct ce_error *err);
/* Gives the next block of the member and its offset there. A size of 0 marks the member's end. */
bool ce_archive_reader_block(struct ce_archive_reader *reader, const void **bytes, size_t *size,
                             uint64_t *offset, struct ce_error *err);
void ce_archive_reader_close(struct ce_archive_reader *reader);

/* Tells whether a member of this name could land outside the folder that it is unpacked into. */
bool ce_member_name_escapes(const char *name);

#endif
