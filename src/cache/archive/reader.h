/* Reads an archive file through libarchive. */
#ifndef CUDAENV_CACHE_ARCHIVE_READER_H
#define CUDAENV_CACHE_ARCHIVE_READER_H

#include "cudaenv/base/libarchive.h"
#include "cudaenv/os/os.h"

struct ce_archive_reader;

/* Opens a tar (plain, or with gzip, xz or zstd), a zip or a 7z, whatever its name. A compressed tar
 * is first read to its end, so that its checksum is tested. Close the reader after a failure too.
 */
bool ce_archive_reader_open(struct ce_arena *arena, const char *path,
                            struct ce_archive_reader **reader, struct ce_error *err);
/* Sets `member` to NULL after the last one. */
bool ce_archive_reader_next(struct ce_archive_reader *reader, struct archive_entry **member,
                            struct ce_error *err);
/* Gives the next block of the member and its offset there. `bytes` is NULL after the last block. */
bool ce_archive_reader_block(struct ce_archive_reader *reader, const void **bytes, size_t *size,
                             uint64_t *offset, struct ce_error *err);
void ce_archive_reader_close(struct ce_archive_reader *reader);

#endif
