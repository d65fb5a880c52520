#include "repack.h"

#include "cache/repo/pack_writer.h"
#include "cache/repo/packs.h"
#include "cache/storage/folder.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"

#define LEVEL 3

struct worker {
    struct ce_frame_reader reader;
    struct ce_frame_builder builder;
};

struct repack {
    struct ce_gc_survey *survey;
    struct ce_cache *cache;
    struct ce_pack_writer *writer;
    struct worker *workers;
    struct {
        CE_VECTOR(struct ce_gc_pack *);
    } packs;
};

static uint32_t live_before(const struct ce_gc_frame *frame, uint32_t offset)
{
    return ce_ranges_overlap(&frame->live, (struct ce_range){0, offset});
}

static bool compress_live_chunks(struct repack *repack, struct worker *worker,
                                 const struct ce_frame *frame, const struct ce_gc_frame *needed,
                                 struct ce_frame *moved, struct ce_error *err)
{
    for (uint32_t i = 0, at = 0; i < frame->chunk_count; at += frame->chunks[i++].size)
        if (ce_ranges_overlap(&needed->live, (struct ce_range){at, at + frame->chunks[i].size}))
            ce_frame_builder_add(&worker->builder, &frame->chunks[i], worker->reader.raw.data + at);
    if (!ce_frame_builder_finish(&worker->builder, repack->cache->arena, LEVEL, moved, err))
        return false;
    return moved->raw_size == live_before(needed, UINT32_MAX) ||
           ce_fail(err, CE_INTEGRITY, "an entry does not fit the table of pack %.12s",
                   ce_digest_hex(&frame->pack->name).text);
}

/* Each frame becomes one new frame. Merging them would make a restore fetch other entries' chunks.
 */
static bool move_frame(struct repack *repack, struct worker *worker, const struct ce_frame *frame,
                       struct ce_gc_frame *needed, struct ce_error *err)
{
    struct ce_frame *moved = CE_NEW(repack->cache->arena, struct ce_frame, 1);
    const struct ce_buf *packed = &worker->reader.packed;
    if (!ce_frame_read(repack->cache, &worker->reader, frame, err))
        return false;
    *moved = *frame;
    bool all_live = live_before(needed, frame->raw_size) == frame->raw_size &&
                    live_before(needed, UINT32_MAX) == frame->raw_size;
    if (!all_live) {
        if (!compress_live_chunks(repack, worker, frame, needed, moved, err))
            return false;
        packed = &worker->builder.packed;
    }
    needed->moved = moved;
    return ce_pack_writer_add(repack->writer, moved, packed->data, err);
}

static bool move_frames(struct repack *repack, struct worker *worker, struct ce_gc_pack *pack,
                        struct ce_error *err)
{
    size_t count = 0;
    if (!ce_pack_read_table(repack->cache, repack->cache->arena, &pack->pack, err))
        return false;
    CE_EACH (frame, &pack->pack.frames) {
        struct ce_gc_frame *needed = ce_eviction_frame(&repack->survey->eviction, frame);
        if (needed &&
            !(ce_os_check_interrupt(err) && ce_gc_lease_renew(repack->survey->lease, err) &&
              move_frame(repack, worker, frame, needed, err)))
            return false;
        count += needed != NULL;
    }
    return count == pack->frames.count ||
           ce_fail(err, CE_INTEGRITY, "an entry does not fit the table of pack %.12s",
                   ce_digest_hex(&pack->pack.name).text);
}

/* A damaged pack stays as it is. Its mark makes the next gc evict the entries that it breaks. */
static bool move_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    struct repack *repack = user;
    struct ce_gc_pack *pack = repack->packs.items[index];
    pack->fixed = !move_frames(repack, &repack->workers[worker], pack, err);
    if (!pack->fixed || (err->kind != CE_INTEGRITY && err->kind != CE_UNSUPPORTED))
        return !pack->fixed;
    ce_log(repack->cache->context, CE_NOTICE, "cannot repack: %s", err->message);
    if (err->kind == CE_INTEGRITY)
        ce_pack_suspect(repack->cache, &pack->pack);
    return true;
}

static const struct ce_gc_frame *moved_frame(const struct ce_eviction *eviction,
                                             const struct ce_frame *frame)
{
    const struct ce_gc_frame *needed = ce_eviction_frame(eviction, frame);
    return needed && needed->moved && !ce_eviction_pack(eviction, frame->pack)->fixed ? needed
                                                                                      : NULL;
}

/* Returns whether the item has changed. */
static bool relocate(const struct ce_eviction *eviction, struct ce_gc_item *item)
{
    const struct ce_gc_frame *needed;
    bool changed = false;
    CE_EACH (span, &item->spans)
        if ((needed = moved_frame(eviction, &item->frames.items[span->frame])))
            span->offset = live_before(needed, span->offset);
    CE_EACH (frame, &item->frames) {
        if ((needed = moved_frame(eviction, frame))) {
            *frame = *needed->moved;
            changed = true;
        }
    }
    return changed;
}

static bool write_locations(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct repack *repack = user;
    struct ce_gc_item *item = &repack->survey->eviction.items.items[index];
    if (item->verdict != CE_GC_KEEP || !relocate(&repack->survey->eviction, item))
        return true;
    struct ce_buf bytes = {0};
    ce_locations_encode(&item->frames, &item->spans, &bytes);
    struct ce_upload upload = {
        .name = ce_object_name(repack->cache->arena, CE_LOCATIONS, item->locations_name),
        .bytes = bytes.data,
        .size = bytes.size,
        .harmless = true,
        /* On a shared folder, this makes the new packs durable before anything refers to them. */
        .commits = repack->cache->remote,
    };
    bool ok = ce_gc_lease_renew(repack->survey->lease, err) &&
              ce_cache_write(repack->cache, &upload, err);
    ce_buf_free(&bytes);
    return ok;
}

static bool write_retired_mark(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct repack *repack = user;
    struct ce_cache *cache = repack->cache;
    const struct ce_gc_pack *pack = repack->packs.items[index];
    return pack->fixed ||
           ce_mark_write(cache, ce_mark_name(cache->arena, CE_MARK_RETIRED, &pack->pack, NULL),
                         err);
}

static int oldest_first(const void *a, const void *b)
{
    const struct ce_gc_pack *left = *(struct ce_gc_pack *const *)a;
    const struct ce_gc_pack *right = *(struct ce_gc_pack *const *)b;
    return ce_object_compare_newest_first(&right->object, &left->object);
}

/* Returns whether packs are left over. Those of one time are mostly needed together. */
static bool choose_packs(struct repack *repack, uint64_t room)
{
    uint64_t size = 0;
    bool more = false;
    CE_EACH (pack, &repack->survey->eviction.packs) {
        if (!(*pack)->repack)
            continue;
        size += (*pack)->live;
        more = repack->packs.count && size > room;
        if (more)
            break;
        (*pack)->repack = false;
        CE_PUSH(repack->cache->arena, &repack->packs, *pack);
    }
    CE_SORT(&repack->packs, oldest_first);
    return more;
}

/* Everyone may read the new packs if everyone can read those that they were copied from. */
static void release_if_public(struct ce_cache *cache, const struct ce_packs *copied,
                              const struct ce_packs *fresh)
{
    if (cache->remote)
        return;
    CE_EACH (pack, copied)
        if (!ce_path_grants(ce_cache_path(cache, ce_pack_object(cache->arena, *pack)), CE_ALL_READ))
            return;
    ce_packs_release(cache, fresh);
}

static bool flush_local_cache(const struct ce_cache *cache, struct ce_error *err)
{
    return cache->remote || ce_flush_before_publishing(cache->root, err);
}

bool ce_gc_repack(struct ce_gc_survey *survey, uint64_t room, struct ce_packs *fresh, bool *more,
                  struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    unsigned workers = ce_cache_workers(cache);
    struct repack repack = {.survey = survey,
                            .cache = cache,
                            .writer = ce_pack_writer_new(cache),
                            .workers = CE_NEW(cache->arena, struct worker, workers)};
    struct ce_packs written = {0};
    *more = choose_packs(&repack, room);
    if (!repack.packs.count)
        return true;
    bool ok = ce_parallel(workers, repack.packs.count, move_pack, &repack, err) &&
              ce_pack_writer_flush(repack.writer, &written, err) && flush_local_cache(cache, err) &&
              (!survey->grace ||
               ce_parallel(workers, repack.packs.count, write_retired_mark, &repack, err)) &&
              ce_parallel(workers, survey->eviction.items.count, write_locations, &repack, err) &&
              flush_local_cache(cache, err);
    ce_pack_writer_free(repack.writer);
    for (unsigned i = 0; i < workers; i++) {
        ce_frame_reader_free(&repack.workers[i].reader);
        ce_frame_builder_free(&repack.workers[i].builder);
    }
    if (!ok)
        return false;
    struct ce_packs copied = {0};
    CE_EACH (pack, &repack.packs) {
        CE_PUSH(cache->arena, &copied, &(*pack)->pack);
        (*pack)->retired = !(*pack)->fixed;
        (*pack)->needed = (*pack)->fixed;
    }
    release_if_public(cache, &copied, &written);
    CE_EACH (pack, &written)
        CE_PUSH(cache->arena, fresh, *pack);
    return true;
}
