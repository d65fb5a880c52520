#include "pack_writer.h"

#include <pthread.h>

/* The upload of the last pack overlaps with no other work, so a remote gets smaller packs. */
#define REMOTE_PACK_TARGET (32 * CE_MIB)
#define LOCAL_PACK_TARGET (64 * CE_MIB)
/* This bounds the table of a pack of very small files. */
#define CHUNK_COUNT_TARGET 100000
/* Packs are built in memory, so that a save to a remote needs no room on the disk. This many may be
 * on their way to a remote at once, and one to the local cache, while the next is being filled. */
#define UPLOAD_LIMIT 4

/* A pack that is being built. */
struct draft {
    struct ce_pack_writer *writer;
    struct ce_pack *pack;
    struct ce_buf bytes;
    size_t chunks;
};

struct ce_pack_writer {
    struct ce_cache *cache;
    pthread_mutex_t mutex; /* guards the members below */
    pthread_cond_t upload_ended;
    struct draft draft; /* has no pack until a frame arrives */
    struct ce_packs packs;
    unsigned uploads;
    struct {
        CE_VECTOR(pthread_t);
    } threads;
    bool has_failed;
    struct ce_error failure;
    /* The buffers of stored packs are used again, since fresh memory costs a fault for each page.
     */
    struct ce_buf spares[UPLOAD_LIMIT];
    size_t spare_count;
};

struct ce_pack_writer *ce_pack_writer_new(struct ce_cache *cache)
{
    struct ce_pack_writer *writer = CE_NEW(cache->arena, struct ce_pack_writer, 1);
    *writer = (struct ce_pack_writer){.cache = cache,
                                      .mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .upload_ended = PTHREAD_COND_INITIALIZER};
    return writer;
}

static void start_draft(struct ce_pack_writer *writer)
{
    struct ce_arena *arena = writer->cache->arena;
    writer->draft = (struct draft){.writer = writer, .pack = CE_NEW(arena, struct ce_pack, 1)};
    if (writer->spare_count)
        writer->draft.bytes = writer->spares[--writer->spare_count];
    ce_buf_truncate(&writer->draft.bytes, 0);
    CE_PUSH(arena, &writer->packs, writer->draft.pack);
}

/* The caller holds the mutex, and passes the result to store_draft. */
static struct draft *take_draft(struct ce_pack_writer *writer)
{
    struct draft *taken = CE_NEW(writer->cache->arena, struct draft, 1);
    *taken = writer->draft;
    writer->draft = (struct draft){0};
    writer->uploads++;
    return taken;
}

static void *store_draft(void *user)
{
    struct draft *draft = user;
    struct ce_pack_writer *writer = draft->writer;
    struct ce_cache *cache = writer->cache;
    struct ce_error err;
    ce_pack_finish(draft->pack, &draft->bytes);
    struct ce_upload upload = {.name = ce_pack_object(cache->arena, draft->pack),
                               .bytes = draft->bytes.data,
                               .size = draft->bytes.size};
    bool ok = ce_cache_write(cache, &upload, &err);
    if (ok)
        ce_local_keep_object(cache, &upload);
    pthread_mutex_lock(&writer->mutex);
    if (!ok && !writer->has_failed)
        writer->failure = err;
    writer->has_failed |= !ok;
    if (writer->spare_count < UPLOAD_LIMIT)
        writer->spares[writer->spare_count++] = draft->bytes;
    else
        ce_buf_free(&draft->bytes);
    writer->uploads--;
    pthread_cond_broadcast(&writer->upload_ended);
    pthread_mutex_unlock(&writer->mutex);
    return NULL;
}

static bool check_uploads(struct ce_pack_writer *writer, struct ce_error *err)
{
    pthread_mutex_lock(&writer->mutex);
    bool ok = !writer->has_failed;
    if (!ok)
        *err = writer->failure;
    pthread_mutex_unlock(&writer->mutex);
    return ok;
}

/* A full pack goes out on a thread of its own. Otherwise the rest of a worker's files, and with
 * them the last pack, would wait for the network. */
bool ce_pack_writer_add(struct ce_pack_writer *writer, struct ce_frame *frame, const void *bytes,
                        struct ce_error *err)
{
    uint64_t target = writer->cache->remote ? REMOTE_PACK_TARGET : LOCAL_PACK_TARGET;
    unsigned upload_limit = writer->cache->remote ? UPLOAD_LIMIT : 1;
    struct draft *draft = &writer->draft, *full = NULL;
    pthread_t thread;
    pthread_mutex_lock(&writer->mutex);
    while (!draft->pack && writer->uploads > upload_limit)
        pthread_cond_wait(&writer->upload_ended, &writer->mutex);
    if (!draft->pack)
        start_draft(writer);
    ce_pack_add_frame(writer->cache->arena, draft->pack, frame, bytes, &draft->bytes);
    draft->chunks += frame->chunk_count;
    if (!writer->has_failed && (draft->pack->size >= target || draft->chunks >= CHUNK_COUNT_TARGET))
        full = take_draft(writer);
    bool has_thread =
        full && writer->cache->remote && pthread_create(&thread, NULL, store_draft, full) == 0;
    if (has_thread)
        CE_PUSH(writer->cache->arena, &writer->threads, thread);
    pthread_mutex_unlock(&writer->mutex);
    if (full && !has_thread)
        store_draft(full);
    return check_uploads(writer, err);
}

static void wait_for_uploads(struct ce_pack_writer *writer)
{
    while (writer->threads.count)
        pthread_join(writer->threads.items[--writer->threads.count], NULL);
}

bool ce_pack_writer_flush(struct ce_pack_writer *writer, struct ce_packs *packs,
                          struct ce_error *err)
{
    pthread_mutex_lock(&writer->mutex);
    struct draft *last = writer->draft.pack && !writer->has_failed ? take_draft(writer) : NULL;
    pthread_mutex_unlock(&writer->mutex);
    if (last)
        store_draft(last);
    wait_for_uploads(writer);
    *packs = writer->packs;
    return check_uploads(writer, err);
}

void ce_pack_writer_free(struct ce_pack_writer *writer)
{
    if (!writer)
        return;
    wait_for_uploads(writer);
    ce_buf_free(&writer->draft.bytes);
    while (writer->spare_count)
        ce_buf_free(&writer->spares[--writer->spare_count]);
}
