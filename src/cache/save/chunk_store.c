#include "chunk_store.h"

#include "cache/format/chunker.h"
#include "cache/repo/hints/remote_index.h"
#include "cache/repo/pack_writer.h"
#include "cudaenv/base/context.h"
#include "scatter.h"

#include <assert.h>
#include <pthread.h>

#define DEFAULT_LEVEL 2
#define LEAST_SAMPLES_THRESHOLD (2 * CE_MIB)
/* A file list may be in this many old frames, and in one more for each MiB of it. */
#define LIST_FRAME_LIMIT 2

struct place {
    struct ce_digest digest;
    uint32_t frame; /* an index into the store's `uses` */
    uint32_t offset;
};

/* The frame that one worker is filling. */
struct worker {
    struct ce_frame_builder builder;
    struct ce_frame *frame; /* NULL between two frames */
    uint32_t number;
};

struct ce_chunk_store {
    struct ce_cache *cache;
    struct ce_arena *arena;
    struct ce_pack_finder *finder;
    struct ce_pack_writer *writer;
    int level;
    struct worker *workers;

    pthread_mutex_t mutex; /* It guards the members below, and is never held during a read. */
    pthread_cond_t read_ended;
    unsigned reads; /* of tables or samples, which may yet make a chunk known */
    struct ce_map places;
    struct ce_frame_uses uses;
    uint64_t new_bytes;
    uint64_t samples_threshold; /* of `new_bytes`; UINT64_MAX once no samples are to be read */
};

static void add_place(struct ce_chunk_store *store, struct place *place)
{
    ce_map_insert(&store->places, &place->digest, sizeof place->digest, place);
}

static void add_extents(struct ce_chunk_store *store, const struct ce_extent *extents,
                        uint32_t count)
{
    struct place *places = CE_NEW(store->arena, struct place, count);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = (struct place){extents[i].digest, extents[i].frame, extents[i].offset};
        assert(extents[i].frame == CE_HOLE || store->uses.items);
        if (extents[i].frame != CE_HOLE && !store->uses.items[extents[i].frame].avoided)
            add_place(store, &places[i]);
    }
}

/* The base's frames keep their numbers, since they are the first. */
static void add_base(struct ce_chunk_store *store, const struct ce_entry *base)
{
    CE_EACH (frame, &base->frames) {
        bool usable = ce_pack_finder_adopt(store->finder, frame->pack);
        CE_PUSH(store->arena, &store->uses,
                (struct ce_frame_use){.frame = frame, .avoided = !usable});
    }
    add_extents(store, base->list.chunks, base->list.chunk_count);
    CE_EACH (node, &base->tree)
        add_extents(store, node->extents, node->extent_count);
}

static void add_pack(struct ce_chunk_store *store, const struct ce_pack *pack)
{
    CE_EACH (frame, &pack->frames) {
        struct place *places = CE_NEW(store->arena, struct place, frame->chunk_count);
        uint32_t number = (uint32_t)store->uses.count, offset = 0;
        for (uint32_t i = 0; i < frame->chunk_count; i++) {
            places[i] = (struct place){frame->chunks[i].digest, number, offset};
            add_place(store, &places[i]);
            offset += frame->chunks[i].size;
        }
        CE_PUSH(store->arena, &store->uses, (struct ce_frame_use){.frame = frame});
    }
}

/* Returns how much a save uploads before it asks the remote's index, which costs a dozen requests.
 * It asks at once if the base cannot hold even half of the tree. */
static uint64_t samples_threshold(const struct ce_cache *cache, const struct ce_tree *tree,
                                  const struct ce_entry *base)
{
    uint64_t size = 0;
    if (!ce_cache_has_remote_index(cache))
        return UINT64_MAX;
    CE_EACH (node, tree)
        size += node->kind == CE_NODE_FILE ? node->stamp.size : 0;
    return !base || base->info.bytes < size / 2 ? 0 : CE_MAX(LEAST_SAMPLES_THRESHOLD, size / 8);
}

struct ce_chunk_store *ce_chunk_store_new(struct ce_cache *cache, struct ce_pack_finder *finder,
                                          const struct ce_tree *tree, const struct ce_entry *base,
                                          int level)
{
    struct ce_chunk_store *store = CE_NEW(cache->arena, struct ce_chunk_store, 1);
    *store = (struct ce_chunk_store){
        .cache = cache,
        .arena = cache->arena,
        .finder = finder,
        .writer = ce_pack_writer_new(cache),
        .level = level ? level : DEFAULT_LEVEL,
        .workers = CE_NEW(cache->arena, struct worker, ce_cache_workers(cache)),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .read_ended = PTHREAD_COND_INITIALIZER,
        .samples_threshold = samples_threshold(cache, tree, base),
    };
    if (base)
        add_base(store, base);
    return store;
}

void ce_chunk_store_free(struct ce_chunk_store *store)
{
    for (unsigned i = 0; i < ce_cache_workers(store->cache); i++)
        ce_frame_builder_free(&store->workers[i].builder);
    ce_pack_writer_free(store->writer);
    ce_map_free(&store->places);
}

/* Reads a pack's table, or with NULL the remote's samples, and lets go of the mutex meanwhile. */
static bool read_unlocked(struct ce_chunk_store *store, struct ce_pack *pack, struct ce_error *err)
{
    store->reads++;
    pthread_mutex_unlock(&store->mutex);
    bool ok = pack ? ce_pack_finder_open(store->finder, pack, err)
                   : ce_pack_finder_read_samples(store->finder, err);
    pthread_mutex_lock(&store->mutex);
    if (ok && pack)
        add_pack(store, pack);
    store->reads--;
    pthread_cond_broadcast(&store->read_ended);
    return ok;
}

/* Gives the chunk's place, which may be in an avoided frame, or NULL. A guess only names a pack,
 * whose table then answers for all its chunks, so most lookups end at the first step. */
static bool look_up(struct ce_chunk_store *store, const struct ce_digest *digest,
                    struct place **place, struct ce_error *err)
{
    while (!(*place = ce_map_find(&store->places, digest, sizeof *digest))) {
        struct ce_pack *pack = ce_pack_finder_guess(store->finder, digest);
        bool wants_samples = !pack && store->new_bytes >= store->samples_threshold;
        if (wants_samples)
            store->samples_threshold = UINT64_MAX;
        if (pack || wants_samples) {
            if (!read_unlocked(store, pack, err))
                return false;
        } else if (store->reads) {
            pthread_cond_wait(&store->read_ended, &store->mutex);
        } else {
            break;
        }
    }
    return true;
}

static bool use_place(const struct ce_chunk_store *store, const struct place *place,
                      struct ce_extent *extent)
{
    if (!place || store->uses.items[place->frame].avoided)
        return false;
    extent->frame = place->frame;
    extent->offset = place->offset;
    return true;
}

bool ce_chunk_store_find(struct ce_chunk_store *store, struct ce_extent *extent, bool *found,
                         struct ce_error *err)
{
    struct place *place;
    pthread_mutex_lock(&store->mutex);
    bool ok = look_up(store, &extent->digest, &place, err);
    *found = ok && use_place(store, place, extent);
    pthread_mutex_unlock(&store->mutex);
    return ok;
}

/* Gives the chunk the next place in the worker's frame, before its bytes are copied there. */
static void claim(struct ce_chunk_store *store, struct worker *worker, struct place *place,
                  struct ce_extent *extent)
{
    if (!worker->frame) {
        worker->frame = CE_NEW(store->arena, struct ce_frame, 1);
        worker->number = (uint32_t)store->uses.count;
        CE_PUSH(store->arena, &store->uses,
                (struct ce_frame_use){.frame = worker->frame, .fresh = true});
    }
    if (!place) {
        place = CE_NEW(store->arena, struct place, 1);
        store->new_bytes += extent->size;
    }
    *place = (struct place){extent->digest, worker->number, (uint32_t)worker->builder.raw.size};
    add_place(store, place);
    use_place(store, place, extent);
}

static bool close_frame(void *user, size_t index, unsigned thread, struct ce_error *err)
{
    (void)thread;
    struct ce_chunk_store *store = user;
    struct worker *worker = &store->workers[index];
    struct ce_frame *frame = worker->frame;
    worker->frame = NULL;
    return !frame ||
           (ce_frame_builder_finish(&worker->builder, store->arena, store->level, frame, err) &&
            ce_pack_writer_add(store->writer, frame, worker->builder.packed.data, err));
}

bool ce_chunk_store_put(struct ce_chunk_store *store, unsigned worker, struct ce_extent *extent,
                        const void *bytes, struct ce_error *err)
{
    struct ce_frame_builder *builder = &store->workers[worker].builder;
    struct place *place;
    assert(extent->size && extent->size <= CE_CHUNK_MOST);
    pthread_mutex_lock(&store->mutex);
    bool ok = look_up(store, &extent->digest, &place, err);
    bool is_new = ok && !use_place(store, place, extent);
    if (is_new)
        claim(store, &store->workers[worker], place, extent);
    pthread_mutex_unlock(&store->mutex);
    if (!is_new)
        return ok;
    ce_frame_builder_add(builder, &(struct ce_chunk){extent->digest, (uint32_t)extent->size},
                         bytes);
    return !ce_frame_builder_is_full(builder) || close_frame(store, worker, worker, err);
}

static void count_needs(struct ce_chunk_store *store, const struct ce_extent *extents,
                        uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (extents[i].frame != CE_HOLE)
            store->uses.items[extents[i].frame].needed += extents[i].size;
}

static void count_needs_of_tree(struct ce_chunk_store *store, const struct ce_tree *tree)
{
    CE_EACH (use, &store->uses)
        use->needed = 0;
    CE_EACH (node, tree)
        count_needs(store, node->extents, node->extent_count);
}

bool ce_chunk_store_avoid_scattered(struct ce_chunk_store *store, const struct ce_tree *tree)
{
    store->samples_threshold = UINT64_MAX;
    count_needs_of_tree(store, tree);
    return ce_avoid_scattered_frames(&store->uses, ce_cache_has_remote_index(store->cache));
}

bool ce_chunk_store_avoids(const struct ce_chunk_store *store, const struct ce_extent *extent)
{
    return extent->frame != CE_HOLE && store->uses.items[extent->frame].avoided;
}

uint64_t ce_chunk_store_new_bytes(const struct ce_chunk_store *store)
{
    return store->new_bytes;
}

/* Every load of the entry reads each frame of its list, so a scattered list is stored whole again.
 */
static bool limit_list_frames(struct ce_chunk_store *store, struct ce_file_list *list,
                              struct ce_error *err)
{
    struct ce_map frames = {0};
    bool ok = true, found;
    for (uint32_t i = 0; ok && i < list->chunk_count; i++) {
        struct ce_extent *chunk = &list->chunks[i];
        ok = ce_chunk_store_find(store, chunk, &found, err);
        if (found)
            ce_map_insert(&frames, &chunk->frame, sizeof chunk->frame, chunk);
    }
    if (frames.count > LIST_FRAME_LIMIT + list->size / CE_MIB)
        for (uint32_t number = 0; number < store->uses.count; number++)
            store->uses.items[number].avoided |= !!ce_map_find(&frames, &number, sizeof number);
    ce_map_free(&frames);
    return ok;
}

/* The list gets frames of its own, so that reading it fetches no content. */
static bool store_list(struct ce_chunk_store *store, struct ce_file_list *list,
                       struct ce_error *err)
{
    const unsigned char *bytes = list->bytes;
    list->chunks = CE_NEW(store->arena, struct ce_extent, list->size / CE_CHUNK_LEAST + 1);
    for (uint64_t at = 0; at < list->size;) {
        struct ce_extent *chunk = &list->chunks[list->chunk_count++];
        chunk->size = ce_chunk_length(bytes + at, list->size - at);
        chunk->digest = ce_sha256_of(bytes + at, chunk->size);
        at += chunk->size;
    }
    if (!limit_list_frames(store, list, err))
        return false;
    for (uint64_t i = 0, at = 0; i < list->chunk_count; at += list->chunks[i++].size)
        if (!ce_chunk_store_put(store, 0, &list->chunks[i], bytes + at, err))
            return false;
    return close_frame(store, 0, 0, err);
}

static void renumber(const uint32_t *numbers, struct ce_extent *extents, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (extents[i].frame != CE_HOLE)
            extents[i].frame = numbers[extents[i].frame];
}

bool ce_chunk_store_finish(struct ce_chunk_store *store, struct ce_entry *entry,
                           struct ce_packs *fresh, struct ce_error *err)
{
    unsigned workers = ce_cache_workers(store->cache);
    if (!ce_parallel(workers, workers, close_frame, store, err) ||
        (entry->list.size > CE_INLINE_LIST_TARGET && !store_list(store, &entry->list, err)) ||
        !ce_pack_writer_flush(store->writer, fresh, err))
        return false;
    uint32_t *numbers = CE_NEW(store->arena, uint32_t, store->uses.count);
    count_needs_of_tree(store, &entry->tree);
    count_needs(store, entry->list.chunks, entry->list.chunk_count);
    entry->frames = (struct ce_frames){0};
    for (size_t i = 0; i < store->uses.count; i++) {
        numbers[i] = (uint32_t)entry->frames.count;
        if (store->uses.items[i].needed)
            CE_PUSH(store->arena, &entry->frames, *store->uses.items[i].frame);
    }
    renumber(numbers, entry->list.chunks, entry->list.chunk_count);
    CE_EACH (node, &entry->tree)
        renumber(numbers, node->extents, node->extent_count);
    return true;
}
