/* A download stream carries an archive's bytes from its download to the thread that unpacks them.
 *
 * The bytes pass through the download's ".part" file, which the unpacking thread reads as it grows.
 * So neither side holds the other up, memory stays bounded, and a broken transfer resumes. An
 * archive on a local disk is read in place. */
#ifndef CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_DOWNLOAD_STREAM_H
#define CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_DOWNLOAD_STREAM_H

#include "cudaenv/net/download.h"
#include "cudaenv/toolkit/archive.h"

#include <pthread.h>

/* The streams of one pipeline. Only `readers` of them are read at a time: the earliest ones that
 * have bytes waiting. The first is the largest archive, which decides when the install ends, so it
 * never has to share a core. */
struct ce_download_streams {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_bool cancelled;
    unsigned readers;
    struct ce_download_stream *items;
    size_t count;
};

struct ce_download_stream {
    struct ce_download_streams *all;
    const struct ce_archive *archive;
    struct ce_download download; /* Its path is NULL for a local archive. */

    /* The mutex guards these. */
    uint64_t received;
    uint64_t consumed;
    bool download_ended;
    bool reading;

    /* Only the reading thread uses these. */
    struct ce_sha256 *hash;
    void *block;
    size_t last_read;
};

/* Adds a stream for a located archive. `all->items` must have room for it. */
bool ce_download_stream_open(const struct ce_context *context, struct ce_download_streams *all,
                             const struct ce_archive *archive, struct ce_error *err);
/* Closes all streams. Unfinished downloads stay on the disk for the next run. */
void ce_download_streams_close(struct ce_download_streams *all);
/* Makes every download and every read end soon with CE_INTERRUPTED. */
void ce_download_streams_cancel(struct ce_download_streams *all);

/* Downloads the rest of a remote archive, waking its reader as bytes arrive. */
bool ce_download_stream_run(struct ce_download_stream *stream, struct ce_http *http,
                            struct ce_error *err);
/* Serves as the `read` of a struct ce_stream. It waits until there are bytes to read. */
bool ce_download_stream_read(void *stream, const void **bytes, size_t *size, struct ce_error *err);
/* Reads whatever is left, and fails with CE_INTEGRITY if the digest is not the archive's. */
bool ce_download_stream_verify(struct ce_download_stream *stream, struct ce_error *err);
/* Ends the reading, so that another stream can start; the file must not be read afterwards. With
 * `discard`, the download is removed. */
void ce_download_stream_end(struct ce_download_stream *stream, bool discard);

#endif
