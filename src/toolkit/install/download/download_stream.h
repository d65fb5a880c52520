/* An archive's bytes on their way from a download to the thread that unpacks them.
 *
 * They pass through the ".part" file, which that thread follows as it grows. So neither side holds
 * the other up, memory stays bounded, and a broken transfer resumes. A local archive is read in
 * place. */
#ifndef CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_DOWNLOAD_STREAM_H
#define CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_DOWNLOAD_STREAM_H

#include "cudaenv/net/http.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/source.h"

#include <pthread.h>

/* What the streams of one pipeline share. Only `turns` of them are read at a time, the earliest
 * that have bytes waiting: the largest archive decides when the install ends, so it never shares a
 * core.
 */
struct ce_download_streams {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_bool cancelled;
    unsigned turns;
    struct ce_download_stream *items;
    size_t count;
};

struct ce_download_stream {
    struct ce_download_streams *all;
    const struct ce_archive *archive;
    const char *part; /* NULL for a local archive */
    struct ce_file file;
    bool resumed;

    /* Guarded by the mutex. */
    uint64_t received;
    uint64_t consumed;
    bool download_ended;
    bool reading;

    /* The reader's own. */
    struct ce_sha256 *hash;
    void *block;
    size_t lent; /* the size of the last read */
};

bool ce_download_stream_open(const struct ce_context *context, struct ce_download_streams *all,
                             const struct ce_archive *archive, struct ce_error *err);
/* Closes all streams. Unfinished downloads stay for the next run. */
void ce_download_streams_close(struct ce_download_streams *all);
/* Makes every download and read end soon with CE_INTERRUPTED. */
void ce_download_streams_cancel(struct ce_download_streams *all);

bool ce_download_stream_download(struct ce_download_stream *stream, struct ce_http *http,
                                 struct ce_error *err);
/* A struct ce_stream's read. */
bool ce_download_stream_read(void *stream, const void **bytes, size_t *size, struct ce_error *err);
/* Reads whatever is left, and compares the digest. */
bool ce_download_stream_verify(struct ce_download_stream *stream, struct ce_error *err);
/* Gives up the stream's turn for good. With `discard`, its ".part" file goes too. */
void ce_download_stream_end(struct ce_download_stream *stream, bool discard);

#endif
