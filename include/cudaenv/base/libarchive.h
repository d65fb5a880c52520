/* libarchive, loaded at first use: with the libxml2, ICU and libstdc++ that it brings, it would be
 * a third of the time of "env". */
#ifndef CUDAENV_BASE_LIBARCHIVE_H
#define CUDAENV_BASE_LIBARCHIVE_H

#include "cudaenv/core/error.h"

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

#endif
