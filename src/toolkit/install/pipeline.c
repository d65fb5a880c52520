#include "pipeline.h"

#include "cudaenv/core/text.h"
#include "toolkit/source/source.h"
#include "toolkit/source/unpack.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

/* A download stream carries an archive's bytes from its download to the thread that unpacks them.
 *
 * The bytes pass through the download's ".part" file, which the unpacking thread reads as it grows.
 * So neither side holds the other up, memory stays bounded, and a broken transfer resumes. An
 * archive on a local disk is read in place. */

/* The streams of one pipeline. Only `readers` of them are read at a time: the earliest ones that
 * have bytes waiting. The first is the largest archive, which decides when the install ends, so it
 * never has to share a core. */
struct streams {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    atomic_bool cancelled;
    unsigned readers;
    struct stream *items;
    size_t count;
};

struct stream {
    struct streams *all;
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

#define BLOCK_SIZE (256 * CE_KIB)

static bool announce_bytes(void *user, uint64_t received, uint64_t total, struct ce_error *err)
{
    (void)total, (void)err;
    struct stream *stream = user;
    pthread_mutex_lock(&stream->all->mutex);
    if (stream->reading && stream->received == stream->consumed)
        pthread_cond_broadcast(&stream->all->changed);
    stream->received = received;
    pthread_mutex_unlock(&stream->all->mutex);
    return true;
}

/* Adds a stream for a located archive. `all->items` must have room for it. */
static bool stream_open(const struct ce_context *context, struct streams *all,
                        const struct ce_archive *archive, struct ce_error *err)
{
    assert(archive->address);
    struct stream *stream = &all->items[all->count++];
    *stream = (struct stream){.all = all,
                              .archive = archive,
                              .download = ce_archive_download(archive),
                              .hash = ce_sha256_new()};
    stream->download.on_progress = announce_bytes;
    stream->download.user = stream;
    stream->download.cancelled = &all->cancelled;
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

/* Closes all streams. Unfinished downloads stay on the disk for the next run. */
static void streams_close(struct streams *all)
{
    CE_EACH (stream, all) {
        ce_download_close(&stream->download);
        ce_sha256_free(stream->hash);
    }
}

static void wake_and_unlock(struct streams *all)
{
    pthread_cond_broadcast(&all->changed);
    pthread_mutex_unlock(&all->mutex);
}

/* Makes every download and every read end soon with CE_INTERRUPTED. */
static void streams_cancel(struct streams *all)
{
    pthread_mutex_lock(&all->mutex);
    all->cancelled = true;
    wake_and_unlock(all);
}

/* Downloads the rest of a remote archive, waking its reader as bytes arrive. */
static bool stream_run(struct stream *stream, struct ce_http *http, struct ce_error *err)
{
    if (!ce_download_run(http, &stream->download, err))
        return false;
    pthread_mutex_lock(&stream->all->mutex);
    stream->download_ended = true;
    wake_and_unlock(stream->all);
    return true;
}

static bool is_ready(const struct stream *stream)
{
    return stream->reading && (stream->consumed < stream->received || stream->download_ended);
}

static bool may_read(const struct stream *stream)
{
    unsigned ahead = 0;
    for (const struct stream *other = stream->all->items; other != stream; other++)
        ahead += is_ready(other);
    return is_ready(stream) && ahead < stream->all->readers;
}

/* Returns how many bytes to read. Those of the last read count as consumed only now, when the
 * reader is back for more. */
static size_t wait_for_bytes(struct stream *stream)
{
    struct streams *all = stream->all;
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

/* Serves as the `read` of a struct ce_stream. It waits until there are bytes to read. */
static bool stream_read(void *user, const void **bytes, size_t *size, struct ce_error *err)
{
    struct stream *stream = user;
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

/* Reads whatever is left, and fails with CE_INTEGRITY if the digest is not the archive's. */
static bool stream_verify(struct stream *stream, struct ce_error *err)
{
    const void *bytes;
    for (size_t size = 1; size;)
        if (!stream_read(stream, &bytes, &size, err))
            return false;
    struct ce_digest actual = ce_sha256_finish(stream->hash);
    return ce_download_check_digest(&stream->download, &actual, err);
}

/* Ends the reading, so that another stream can start; the file must not be read afterwards. With
 * `discard`, the download is removed. */
static void stream_end(struct stream *stream, bool discard)
{
    pthread_mutex_lock(&stream->all->mutex);
    stream->reading = false;
    bool download_ended = stream->download_ended;
    wake_and_unlock(stream->all);
    free(stream->block);
    stream->block = NULL;
    /* A removed file keeps its space, and is still written to the disk, for as long as it is open.
     */
    if (download_ended)
        ce_os_close_quietly(&stream->download.file);
    if (discard)
        ce_remove_tree_quietly(stream->download.path);
}

#define CONNECTIONS 4

struct job {
    const char *staged;
    atomic_bool finished;
};

struct pipeline {
    const struct ce_context *context;
    const struct ce_release_contents *contents;
    struct streams streams;
    struct job *jobs; /* There is one for each stream. */
    struct ce_http *http;
    struct ce_strings components;
    atomic_size_t finished;
    atomic_bool bad_resume; /* Bytes that an earlier run left may be what was wrong. */
};

static bool fail_stream(struct pipeline *pipeline, const struct stream *stream,
                        const struct ce_error *err)
{
    if (err->kind == CE_INTEGRITY && stream->download.resumed)
        pipeline->bad_resume = true;
    streams_cancel(&pipeline->streams);
    return false;
}

static bool download_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    struct stream *stream = &pipeline->streams.items[index];
    if (!stream->download.path || stream_run(stream, pipeline->http, err))
        return true;
    if (err->kind == CE_INTEGRITY)
        ce_remove_tree_quietly(stream->download.path);
    return fail_stream(pipeline, stream, err);
}

/* Damage usually breaks the decoder first, but the wrong digest is the cause to report. */
static bool unpack_and_verify(struct pipeline *pipeline, struct stream *stream,
                              struct ce_unpacker *unpacker, struct ce_error *err)
{
    bool unpacked = ce_source_named(pipeline->contents->source)->unpack(unpacker, err);
    if (!unpacked && err->kind != CE_INTEGRITY)
        return false;
    struct ce_error mismatch;
    if (!stream_verify(stream, &mismatch)) {
        *err = mismatch;
        return false;
    }
    if (unpacked)
        return true;
    ce_error_add_context(err, "cannot unpack %s", ce_path_name(stream->archive->file));
    return ce_hint(
        err,
        "the archive matches its manifest, so check who publishes that, or use another source");
}

static bool unpack_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    struct ce_arena *arena = pipeline->context->arena;
    struct stream *stream = &pipeline->streams.items[index];
    struct job *job = &pipeline->jobs[index];
    struct ce_unpacker unpacker = {
        .archive = stream->archive,
        .platform = pipeline->contents->platform,
        .folder = ce_path_join(arena, job->staged, CE_STORE_FILES),
        .file = &stream->download.file,
        .jobs = pipeline->context->jobs,
        .input = {stream_read, stream, NULL},
    };
    bool ok = ce_make_folders(unpacker.folder, err) &&
              unpack_and_verify(pipeline, stream, &unpacker, err) &&
              ce_listing_write(&unpacker.listing,
                               ce_path_join(arena, job->staged, CE_STORE_LISTING), err);
    ce_unpacker_free(&unpacker);
    stream_end(stream, ok || err->kind == CE_INTEGRITY);
    job->finished = ok;
    pipeline->finished += ok;
    return ok || fail_stream(pipeline, stream, err);
}

static void report_progress(struct pipeline *pipeline, struct ce_progress *lines)
{
    const struct ce_events *events = &pipeline->context->events;
    pthread_mutex_lock(&pipeline->streams.mutex);
    for (size_t i = 0; i < pipeline->components.count; i++) {
        lines[i] = (struct ce_progress){.name = pipeline->components.items[i], .finished = true};
        CE_EACH (stream, &pipeline->streams) {
            if (!ce_equal(stream->archive->component, lines[i].name))
                continue;
            lines[i].total += stream->archive->size;
            lines[i].received += stream->received;
            lines[i].done += stream->consumed;
            lines[i].finished &= pipeline->jobs[stream - pipeline->streams.items].finished;
        }
    }
    pthread_mutex_unlock(&pipeline->streams.mutex);
    events->progress(events->user, lines, pipeline->components.count);
}

static void show_progress(struct pipeline *pipeline)
{
    struct ce_progress *lines =
        CE_NEW(pipeline->context->arena, struct ce_progress, pipeline->components.count);
    for (unsigned tick = 0;
         pipeline->finished < pipeline->streams.count && !pipeline->streams.cancelled; tick++) {
        if (tick % 20 == 0)
            report_progress(pipeline, lines);
        ce_os_sleep(CE_SECOND / 200);
    }
    report_progress(pipeline, lines);
    pipeline->context->events.progress(pipeline->context->events.user, NULL, 0);
}

enum stage {
    DOWNLOAD,
    UNPACK,
    PROGRESS,
    STAGES
};

static bool run_stage(void *user, size_t stage, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    if (stage == PROGRESS) {
        show_progress(pipeline);
        return true;
    }
    /* The extra unpackers use the cores while the first ones wait for a slow network. */
    bool ok = stage == DOWNLOAD
                  ? ce_parallel(CONNECTIONS, pipeline->streams.count, download_one, pipeline, err)
                  : ce_parallel(pipeline->streams.readers + CONNECTIONS - 1,
                                pipeline->streams.count, unpack_one, pipeline, err);
    if (!ok)
        streams_cancel(&pipeline->streams);
    return ok;
}

static bool publish_finished(struct pipeline *pipeline, struct ce_home_session *session,
                             struct ce_archives *unfinished, struct ce_error *err)
{
    const struct ce_context *context = pipeline->context;
    bool ok = ce_flush_before_publishing(session->staging, err);
    for (size_t i = 0; ok && i < pipeline->streams.count; i++) {
        const struct ce_archive *archive = pipeline->streams.items[i].archive;
        if (pipeline->jobs[i].finished)
            ok =
                ce_home_publish(context, session, pipeline->jobs[i].staged,
                                ce_store_path(context, ce_store_key(context->arena, archive)), err);
        else
            CE_PUSH(context->arena, unfinished, *archive);
    }
    return ok;
}

static bool run_stages(struct pipeline *pipeline, struct ce_home_session *session,
                       struct ce_error *err)
{
    CE_EACH (archive, &pipeline->contents->archives) {
        pipeline->jobs[pipeline->streams.count].staged = ce_home_stage(pipeline->context, session);
        if (!stream_open(pipeline->context, &pipeline->streams, archive, err))
            return false;
    }
    pipeline->http = ce_http_new(pipeline->context);
    bool ok = ce_parallel(STAGES, STAGES, run_stage, pipeline, err);
    ce_http_free(pipeline->http);
    return ok;
}

/* CCCL is small, but creating its thousands of headers takes as long as a large archive does. */
static uint64_t effort(const struct ce_archive *archive)
{
    return archive->size * (ce_equal(archive->component, "cccl") ? 10 : 1);
}

static int largest_first(const void *a, const void *b)
{
    return (effort(a) < effort(b)) - (effort(a) > effort(b));
}

bool ce_pipeline_run(const struct ce_context *context, struct ce_home_session *session,
                     const struct ce_release_contents *contents, struct ce_error *err)
{
    size_t count = contents->archives.count;
    CE_SORT(&contents->archives, largest_first);
    struct pipeline pipeline = {
        .context = context,
        .contents = contents,
        .streams = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .readers = context->jobs,
                    .items = CE_NEW(context->arena, struct stream, count)},
        .jobs = CE_NEW(context->arena, struct job, count),
        .components = ce_archives_components(context->arena, &contents->archives),
    };
    bool ok = run_stages(&pipeline, session, err);
    streams_close(&pipeline.streams);

    struct ce_release_contents rest = {
        .source = contents->source, .platform = contents->platform, .release = contents->release};
    struct ce_error later;
    if (!publish_finished(&pipeline, session, &rest.archives, ok ? err : &later))
        return false;
    if (ok || !pipeline.bad_resume)
        return ok;
    /* Each round discards at least one resumed file, and a fresh download is never tried twice. */
    ce_log(context, CE_NOTICE,
           "a resumed download turned out wrong; getting it again from the start");
    return ce_pipeline_run(context, session, &rest, err);
}
