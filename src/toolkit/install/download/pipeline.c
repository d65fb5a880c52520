#include "pipeline.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/store.h"
#include "download_stream.h"
#include "toolkit/source/unpack.h"

#define CONNECTIONS 4

struct job {
    const char *staged;
    atomic_bool finished;
};

struct pipeline {
    const struct ce_context *context;
    const struct ce_release_contents *contents;
    struct ce_download_streams streams;
    struct job *jobs; /* There is one for each stream. */
    struct ce_http *http;
    struct ce_strings components;
    atomic_size_t finished;
    atomic_bool bad_resume; /* Bytes that an earlier run left may be what was wrong. */
};

static bool fail_stream(struct pipeline *pipeline, const struct ce_download_stream *stream,
                        const struct ce_error *err)
{
    if (err->kind == CE_INTEGRITY && stream->download.resumed)
        pipeline->bad_resume = true;
    ce_download_streams_cancel(&pipeline->streams);
    return false;
}

static bool download_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    struct ce_download_stream *stream = &pipeline->streams.items[index];
    if (!stream->download.path || ce_download_stream_run(stream, pipeline->http, err))
        return true;
    if (err->kind == CE_INTEGRITY)
        ce_remove_tree_quietly(stream->download.path);
    return fail_stream(pipeline, stream, err);
}

/* Damage usually breaks the decoder first, but the wrong digest is the cause to report. */
static bool unpack_and_verify(struct pipeline *pipeline, struct ce_download_stream *stream,
                              struct ce_unpacker *unpacker, struct ce_error *err)
{
    bool unpacked = ce_source_named(pipeline->contents->source)->unpack(unpacker, err);
    if (!unpacked && err->kind != CE_INTEGRITY)
        return false;
    struct ce_error mismatch;
    if (!ce_download_stream_verify(stream, &mismatch)) {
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
    struct ce_download_stream *stream = &pipeline->streams.items[index];
    struct job *job = &pipeline->jobs[index];
    struct ce_unpacker unpacker = {
        .archive = stream->archive,
        .platform = pipeline->contents->platform,
        .folder = ce_path_join(arena, job->staged, CE_STORE_FILES),
        .file = &stream->download.file,
        .jobs = pipeline->context->jobs,
        .input = {ce_download_stream_read, stream, NULL},
    };
    bool ok = ce_make_folders(unpacker.folder, err) &&
              unpack_and_verify(pipeline, stream, &unpacker, err) &&
              ce_listing_write(&unpacker.listing,
                               ce_path_join(arena, job->staged, CE_STORE_LISTING), err);
    ce_unpacker_free(&unpacker);
    ce_download_stream_end(stream, ok || err->kind == CE_INTEGRITY);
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
        ce_download_streams_cancel(&pipeline->streams);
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
        if (!ce_download_stream_open(pipeline->context, &pipeline->streams, archive, err))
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
                    .items = CE_NEW(context->arena, struct ce_download_stream, count)},
        .jobs = CE_NEW(context->arena, struct job, count),
        .components = ce_archives_components(context->arena, &contents->archives),
    };
    bool ok = run_stages(&pipeline, session, err);
    ce_download_streams_close(&pipeline.streams);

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
