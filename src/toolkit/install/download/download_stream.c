#include "download_stream.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"

#include <inttypes.h>
#include <stdlib.h>

#define BLOCK_SIZE (256 * CE_KIB)
#define WRONG_FILE_HINT                                                                            \
    "the server or mirror has a wrong or damaged file; try again later, or another source"

static bool fail_size(const struct ce_download_stream *stream, uint64_t size, struct ce_error *err)
{
    ce_error_set(err, CE_INTEGRITY, "%s is %s than the %" PRIu64 " bytes expected",
                 ce_path_name(stream->archive->file),
                 size < stream->archive->size ? "shorter" : "longer", stream->archive->size);
    return ce_hint(err, WRONG_FILE_HINT);
}

bool ce_download_stream_open(const struct ce_context *context, struct ce_download_streams *all,
                             const struct ce_archive *archive, struct ce_error *err)
{
    struct ce_download_stream *stream = &all->items[all->count++];
    struct ce_stat stat;
    *stream = (struct ce_download_stream){.all = all, .archive = archive, .hash = ce_sha256_new()};
    if (!ce_address_is_remote(archive->address)) {
        stream->received = archive->size;
        stream->download_ended = true;
        return ce_os_open(archive->address, CE_OPEN_READ, &stream->file, err) &&
               ce_os_file_stat(&stream->file, &stat, err) &&
               (stat.size == archive->size || fail_size(stream, stat.size, err));
    }
    stream->part = ce_format(context->arena, "%s/downloads/%s.part", context->home,
                             ce_digest_hex(&archive->sha256).text);
    if (!ce_make_parents(stream->part, err) ||
        !ce_os_open(stream->part, CE_OPEN_UPDATE, &stream->file, err) ||
        !ce_os_file_stat(&stream->file, &stat, err))
        return false;
    stream->received = CE_MIN(stat.size, archive->size);
    stream->resumed = stream->received > 0;
    return true;
}

void ce_download_streams_close(struct ce_download_streams *all)
{
    CE_EACH (stream, all) {
        ce_os_close_quietly(&stream->file);
        ce_sha256_free(stream->hash);
        if (!stream->received)
            ce_remove_tree_quietly(stream->part);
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

static bool receive(void *user, const void *bytes, size_t size, struct ce_error *err)
{
    struct ce_download_stream *stream = user;
    if (size > stream->archive->size - stream->received)
        return fail_size(stream, stream->received + size, err);
    if (!ce_os_write(&stream->file, stream->received, bytes, size, err))
        return false;
    pthread_mutex_lock(&stream->all->mutex);
    if (stream->reading && stream->received == stream->consumed)
        pthread_cond_broadcast(&stream->all->changed);
    stream->received += size;
    pthread_mutex_unlock(&stream->all->mutex);
    return true;
}

bool ce_download_stream_download(struct ce_download_stream *stream, struct ce_http *http,
                                 struct ce_error *err)
{
    struct ce_http_request request = {
        .url = stream->archive->address,
        .offset = stream->received,
        .sink = receive,
        .user = stream,
        .cancelled = &stream->all->cancelled,
    };
    if (stream->received < stream->archive->size && !ce_http_send(http, &request, err))
        return false;
    if (stream->received < stream->archive->size)
        return fail_size(stream, stream->received, err);
    begin_change(stream->all);
    stream->download_ended = true;
    end_change(stream->all);
    return true;
}

static bool is_ready(const struct ce_download_stream *stream)
{
    return stream->reading && (stream->consumed < stream->received || stream->download_ended);
}

static bool has_turn(const struct ce_download_stream *stream)
{
    unsigned ahead = 0;
    for (const struct ce_download_stream *other = stream->all->items; other != stream; other++)
        ahead += is_ready(other);
    return is_ready(stream) && ahead < stream->all->turns;
}

/* The bytes of the last read count as consumed only now, when the reader is back for more. */
static size_t wait_for_turn(struct ce_download_stream *stream)
{
    struct ce_download_streams *all = stream->all;
    pthread_mutex_lock(&all->mutex);
    stream->reading = true;
    stream->consumed += stream->lent;
    if (!is_ready(stream))
        pthread_cond_broadcast(&all->changed);
    while (!all->cancelled && !has_turn(stream))
        pthread_cond_wait(&all->changed, &all->mutex);
    stream->lent = CE_MIN(stream->received - stream->consumed, BLOCK_SIZE);
    pthread_mutex_unlock(&all->mutex);
    return stream->lent;
}

bool ce_download_stream_read(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct ce_download_stream *stream = user;
    size_t wanted = wait_for_turn(stream);
    if (stream->all->cancelled)
        return ce_fail(err, CE_INTERRUPTED, "interrupted");
    if (!stream->block)
        stream->block = ce_resize(NULL, BLOCK_SIZE, 1);
    if (!ce_os_read(&stream->file, stream->consumed, stream->block, wanted, size, err))
        return false;
    ce_sha256_add(stream->hash, stream->block, *size);
    *bytes = stream->block;
    return *size == wanted ? ce_os_check_interrupt(err)
                           : fail_size(stream, stream->consumed + *size, err);
}

bool ce_download_stream_verify(struct ce_download_stream *stream, struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size;)
        if (!ce_download_stream_read(stream, &bytes, &size, err))
            return false;
    struct ce_digest actual = ce_sha256_finish(stream->hash);
    if (ce_digest_equal(&actual, &stream->archive->sha256))
        return true;
    ce_error_set(err, CE_INTEGRITY, "%s has the SHA-256 %s, not %s",
                 ce_path_name(stream->archive->file), ce_digest_hex(&actual).text,
                 ce_digest_hex(&stream->archive->sha256).text);
    return ce_hint(err, WRONG_FILE_HINT);
}

void ce_download_stream_end(struct ce_download_stream *stream, bool discard)
{
    begin_change(stream->all);
    stream->reading = false;
    end_change(stream->all);
    free(stream->block);
    stream->block = NULL;
    if (discard)
        ce_remove_tree_quietly(stream->part);
}
