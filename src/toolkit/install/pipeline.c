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
    const struct ce_release_contents *offer;
    struct ce_feeds feeds;
    struct job *jobs; /* one for each feed */
    struct ce_http *http;
    struct ce_strings components;
    atomic_size_t finished;
    atomic_bool bad_resume; /* an earlier run's bytes may be what was wrong */
};

static bool fail_feed(struct pipeline *pipeline, const struct ce_feed *feed,
                      const struct ce_error *err)
{
    if (err->kind == CE_INTEGRITY && feed->resumed)
        pipeline->bad_resume = true;
    ce_feeds_cancel(&pipeline->feeds);
    return false;
}

static bool download_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    struct ce_feed *feed = &pipeline->feeds.items[index];
    if (!feed->part || ce_feed_download(feed, pipeline->http, err))
        return true;
    if (err->kind == CE_INTEGRITY)
        ce_remove_tree_quietly(feed->part);
    return fail_feed(pipeline, feed, err);
}

/* Damage usually breaks the decoder first, but the wrong digest is the cause to report. */
static bool unpack_and_verify(struct pipeline *pipeline, struct ce_feed *feed,
                              struct ce_unpacker *unpacker, struct ce_error *err)
{
    bool unpacked = ce_source_named(pipeline->offer->source)->unpack(unpacker, err);
    if (!unpacked && err->kind != CE_INTEGRITY)
        return false;
    struct ce_error verdict;
    if (!ce_feed_verify(feed, &verdict)) {
        *err = verdict;
        return false;
    }
    if (unpacked)
        return true;
    ce_error_add_context(err, "cannot unpack %s", ce_path_name(feed->archive->file));
    return ce_hint(
        err,
        "the archive matches its manifest, so check who publishes that, or use another source");
}

static bool unpack_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct pipeline *pipeline = user;
    struct ce_arena *arena = pipeline->context->arena;
    struct ce_feed *feed = &pipeline->feeds.items[index];
    struct job *job = &pipeline->jobs[index];
    struct ce_unpacker unpacker = {
        .archive = feed->archive,
        .platform = pipeline->offer->platform,
        .folder = ce_path_join(arena, job->staged, CE_STORE_FILES),
        .input = {ce_feed_read, feed, NULL},
    };
    bool ok = ce_make_folders(unpacker.folder, err) &&
              unpack_and_verify(pipeline, feed, &unpacker, err) &&
              ce_listing_write(&unpacker.listing,
                               ce_path_join(arena, job->staged, CE_STORE_LISTING), err);
    ce_unpacker_free(&unpacker);
    ce_feed_end(feed, ok || err->kind == CE_INTEGRITY);
    job->finished = ok;
    pipeline->finished += ok;
    return ok || fail_feed(pipeline, feed, err);
}

static void report_progress(struct pipeline *pipeline, struct ce_progress *lines)
{
    const struct ce_events *events = &pipeline->context->events;
    pthread_mutex_lock(&pipeline->feeds.mutex);
    for (size_t i = 0; i < pipeline->components.count; i++) {
        lines[i] = (struct ce_progress){.name = pipeline->components.items[i], .finished = true};
        CE_EACH (feed, &pipeline->feeds) {
            if (!ce_equal(feed->archive->component, lines[i].name))
                continue;
            lines[i].total += feed->archive->size;
            lines[i].received += feed->received;
            lines[i].done += feed->consumed;
            lines[i].finished &= pipeline->jobs[feed - pipeline->feeds.items].finished;
        }
    }
    pthread_mutex_unlock(&pipeline->feeds.mutex);
    events->progress(events->user, lines, pipeline->components.count);
}

static void show_progress(struct pipeline *pipeline)
{
    struct ce_progress *lines =
        CE_NEW(pipeline->context->arena, struct ce_progress, pipeline->components.count);
    for (unsigned tick = 0;
         pipeline->finished < pipeline->feeds.count && !pipeline->feeds.cancelled; tick++) {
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
                  ? ce_parallel(CONNECTIONS, pipeline->feeds.count, download_one, pipeline, err)
                  : ce_parallel(pipeline->feeds.turns + CONNECTIONS - 1, pipeline->feeds.count,
                                unpack_one, pipeline, err);
    if (!ok)
        ce_feeds_cancel(&pipeline->feeds);
    return ok;
}

static bool publish_finished(struct pipeline *pipeline, struct ce_home_session *session,
                             struct ce_archives *unfinished, struct ce_error *err)
{
    const struct ce_context *context = pipeline->context;
    bool ok = ce_flush_before_publishing(session->staging, err);
    for (size_t i = 0; ok && i < pipeline->feeds.count; i++) {
        const struct ce_archive *archive = pipeline->feeds.items[i].archive;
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
    CE_EACH (archive, &pipeline->offer->archives) {
        pipeline->jobs[pipeline->feeds.count].staged = ce_home_stage(pipeline->context, session);
        if (!ce_feed_open(pipeline->context, &pipeline->feeds, archive, err))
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
                     const struct ce_release_contents *offer, struct ce_error *err)
{
    size_t count = offer->archives.count;
    CE_SORT(&offer->archives, largest_first);
    struct pipeline pipeline = {
        .context = context,
        .offer = offer,
        .feeds = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .turns = context->jobs,
                  .items = CE_NEW(context->arena, struct ce_feed, count)},
        .jobs = CE_NEW(context->arena, struct job, count),
        .components = ce_archives_components(context->arena, &offer->archives),
    };
    bool ok = run_stages(&pipeline, session, err);
    ce_feeds_close(&pipeline.feeds);

    struct ce_release_contents rest = {
        .source = offer->source, .platform = offer->platform, .release = offer->release};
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
