#include "download_stream.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/net/address.h"

#include <assert.h>
#include <stdlib.h>

#define BLOCK_SIZE (256 * CE_KIB)

static bool announce_bytes(void *user, uint64_t received, uint64_t total, struct ce_error *err)
{
    (void)total, (void)err;
    struct ce_download_stream *stream = user;
    pthread_mutex_lock(&stream->all->mutex);
    if (stream->reading && stream->received == stream->consumed)
        pthread_cond_broadcast(&stream->all->changed);
    stream->received = received;
    pthread_mutex_unlock(&stream->all->mutex);
    return true;
}

bool ce_download_stream_open(const struct ce_context *context, struct ce_download_streams *all,
                             const struct ce_archive *archive, struct ce_error *err)
{
    assert(archive->address);
    struct ce_download_stream *stream = &all->items[all->count++];
    *stream = (struct ce_download_stream){
        .all = all,
        .archive = archive,
        .download = {.url = archive->address,
                     .name = ce_path_name(archive->file),
                     .sha256 = archive->sha256,
                     .size = archive->size,
                     .on_progress = announce_bytes,
                     .user = stream,
                     .cancelled = &all->cancelled},
        .hash = ce_sha256_new(),
    };
    if (ce_address_is_remote(archive->address)) {
        bool ok = ce_download_open(context, &stream->download, err);
        stream->received = stream->download.received;
        return ok;
    }
    struct ce_stat stat;
    stream->received = archive->size;
    stream->download_ended = true;
    return ce_os_open(archive->address, CE_OPEN_READ, &stream->download.file, err) &&
           ce_os_file_stat(&stream->download.file, &stat, err) &&
           ce_download_check_size(&stream->download, stat.size, err);
}

void ce_download_streams_close(struct ce_download_streams *all)
{
    CE_EACH (stream, all) {
        ce_download_close(&stream->download);
        ce_sha256_free(stream->hash);
    }
}

static void begin_change(struct ce_download_streams *all)
{
    pthread_mutex_lock(&all->mutex);
}

static void end_change(struct ce_download_streams *all)
{
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

void ce_download_streams_cancel(struct ce_download_streams *all)
{
    begin_change(all);
    all->cancelled = true;
    end_change(all);
}

bool ce_download_stream_run(struct ce_download_stream *stream, struct ce_http *http,
                            struct ce_error *err)
{
    if (!ce_download_run(http, &stream->download, err))
        return false;
    begin_change(stream->all);
    stream->download_ended = true;
    end_change(stream->all);
    return true;
}

static bool is_ready(const struct ce_download_stream *stream)
{
    return stream->reading && (stream->consumed < stream->received || stream->download_ended);
}

static bool may_read(const struct ce_download_stream *stream)
{
    unsigned ahead = 0;
    for (const struct ce_download_stream *other = stream->all->items; other != stream; other++)
        ahead += is_ready(other);
    return is_ready(stream) && ahead < stream->all->readers;
}

/* Returns how many bytes to read. Those of the last read count as consumed only now, when the
 * reader is back for more. */
static size_t wait_for_bytes(struct ce_download_stream *stream)
{
    struct ce_download_streams *all = stream->all;
    pthread_mutex_lock(&all->mutex);
    stream->reading = true;
    stream->consumed += stream->last_read;
    assert(stream->consumed <= stream->received);
    if (!is_ready(stream))
        pthread_cond_broadcast(&all->changed);
    while (!all->cancelled && !may_read(stream))
        pthread_cond_wait(&all->changed, &all->mutex);
    stream->last_read = CE_MIN(stream->received - stream->consumed, BLOCK_SIZE);
    pthread_mutex_unlock(&all->mutex);
    return stream->last_read;
}

bool ce_download_stream_read(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct ce_download_stream *stream = user;
    size_t wanted = wait_for_bytes(stream);
    if (stream->all->cancelled)
        return ce_fail(err, CE_INTERRUPTED, "interrupted");
    if (!stream->block)
        stream->block = ce_resize(NULL, BLOCK_SIZE, 1);
    if (!ce_os_read(&stream->download.file, stream->consumed, stream->block, wanted, size, err))
        return false;
    ce_sha256_add(stream->hash, stream->block, *size);
    *bytes = stream->block;
    if (*size < wanted)
        return ce_download_check_size(&stream->download, stream->consumed + *size, err);
    return ce_os_check_interrupt(err);
}

bool ce_download_stream_verify(struct ce_download_stream *stream, struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size;)
        if (!ce_download_stream_read(stream, &bytes, &size, err))
            return false;
    struct ce_digest actual = ce_sha256_finish(stream->hash);
    return ce_download_check_digest(&stream->download, &actual, err);
}

void ce_download_stream_end(struct ce_download_stream *stream, bool discard)
{
    begin_change(stream->all);
    stream->reading = false;
    bool download_ended = stream->download_ended;
    end_change(stream->all);
    free(stream->block);
    stream->block = NULL;
    /* A removed file keeps its space, and is still written to the disk, for as long as it is open.
     */
    if (download_ended)
        ce_os_close_quietly(&stream->download.file);
    if (discard)
        ce_remove_tree_quietly(stream->download.path);
}
