#include "chunk_writer.h"

#include "cache/repo/hints.h"
#include "cache/repo/pack_writer.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/memory.h"

#include <assert.h>
#include <pthread.h>

/* An entry on a remote may use this many packs, and one more for each BYTES_PER_PACK that it needs.
 */
#define BASE_PACK_LIMIT 8
#define BYTES_PER_PACK (16 * CE_MIB)
/* Merging leaves room for this many saves that store nothing again. */
#define PACK_HEADROOM 3

#define DEFAULT_LEVEL 2
#define LEAST_SAMPLES_THRESHOLD (2 * CE_MIB)
/* A file list may be in this many old frames, and in one more for each MiB of it. */
#define LIST_FRAME_LIMIT 2

struct pack_use {
    uint64_t needed;
    struct {
        CE_VECTOR(struct ce_frame_use *);
    } frames;
};

static uint64_t waste_of(const struct ce_frame_use *use)
{
    bool counts = use->needed && !use->fresh && !use->avoided;
    return counts ? use->frame->raw_size - CE_MIN(use->needed, use->frame->raw_size) : 0;
}

static int sparsest_first(const void *a, const void *b)
{
    const struct ce_frame_use *left = *(struct ce_frame_use *const *)a;
    const struct ce_frame_use *right = *(struct ce_frame_use *const *)b;
    uint64_t left_share = left->needed * right->frame->raw_size;
    uint64_t right_share = right->needed * left->frame->raw_size;
    return (left_share > right_share) - (left_share < right_share);
}

/* Once the waste is past `limit`, this avoids the sparsest frames until it is within `target`. */
static bool limit_waste(struct ce_arena *arena, struct ce_frame_uses *uses, uint64_t limit,
                        uint64_t target)
{
    struct {
        CE_VECTOR(struct ce_frame_use *);
    } wasteful = {0};
    uint64_t waste = 0;
    CE_EACH (use, uses) {
        waste += waste_of(use);
        if (waste_of(use))
            CE_PUSH(arena, &wasteful, use);
    }
    if (waste <= limit)
        return false;
    CE_SORT(&wasteful, sparsest_first);
    for (size_t i = 0; waste > target; i++) {
        waste -= waste_of(wasteful.items[i]);
        wasteful.items[i]->avoided = true;
    }
    return true;
}

static int least_needed_first(const void *a, const void *b)
{
    const struct pack_use *left = *(struct pack_use *const *)a;
    const struct pack_use *right = *(struct pack_use *const *)b;
    return (left->needed > right->needed) - (left->needed < right->needed);
}

/* Once `limit` old packs are in use, this avoids those of which least is needed. */
static bool limit_packs(struct ce_arena *arena, struct ce_frame_uses *uses, size_t limit,
                        size_t target)
{
    struct {
        CE_VECTOR(struct pack_use *);
    } packs = {0};
    struct ce_map by_name = {0};
    size_t in_use = 0;
    CE_EACH (use, uses) {
        if (use->fresh || use->avoided)
            continue;
        const struct ce_digest *name = &use->frame->pack->name;
        struct pack_use *pack = ce_map_find(&by_name, name, sizeof *name);
        if (!pack) {
            pack = CE_NEW(arena, struct pack_use, 1);
            ce_map_insert(&by_name, name, sizeof *name, pack);
            CE_PUSH(arena, &packs, pack);
        }
        in_use += use->needed && !pack->needed;
        pack->needed += use->needed;
        CE_PUSH(arena, &pack->frames, use);
    }
    ce_map_free(&by_name);
    if (in_use < limit)
        return false;
    CE_SORT(&packs, least_needed_first);
    for (size_t i = 0; i + target < packs.count; i++)
        CE_EACH (use, &packs.items[i]->frames)
            (*use)->avoided = true;
    return true;
}

bool ce_avoid_scattered_frames(struct ce_frame_uses *uses, bool strict)
{
    struct ce_arena arena = {0};
    uint64_t needed = 0;
    bool any;
    CE_EACH (use, uses)
        needed += use->needed;
    if (strict) {
        size_t limit = BASE_PACK_LIMIT + needed / BYTES_PER_PACK;
        size_t target = limit - PACK_HEADROOM - 1;
        /* A frame costs less to store again the longer it has waited, so few go at a time. */
        any = limit_waste(&arena, uses, CE_MAX(needed / 6, 2 * CE_MIB), needed / 7);
        /* A save that stores chunks again anyway spares the next ones from doing so. */
        any |= limit_packs(&arena, uses, any ? target + 1 : limit, target);
    } else {
        any = limit_waste(&arena, uses, needed / 2 + 4 * CE_FRAME_TARGET, needed / 4);
    }
    ce_arena_free(&arena);
    return any;
}

struct place {
    struct ce_digest digest;
    uint32_t frame; /* an index into the writer's `uses` */
    uint32_t offset;
};

/* The frame that one worker is filling. */
struct worker {
    struct ce_frame_builder builder;
    struct ce_frame *frame; /* NULL between two frames */
    uint32_t number;
};

struct ce_chunk_writer {
    struct ce_cache *cache;
    struct ce_arena *arena;
    struct ce_pack_finder *finder;
    struct ce_pack_writer *packs;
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

static void add_place(struct ce_chunk_writer *writer, struct place *place)
{
    ce_map_insert(&writer->places, &place->digest, sizeof place->digest, place);
}

static void add_extents(struct ce_chunk_writer *writer, const struct ce_extent *extents,
                        uint32_t count)
{
    struct place *places = CE_NEW(writer->arena, struct place, count);
    for (uint32_t i = 0; i < count; i++) {
        places[i] = (struct place){extents[i].digest, extents[i].frame, extents[i].offset};
        assert(extents[i].frame == CE_HOLE || writer->uses.items);
        if (extents[i].frame != CE_HOLE && !writer->uses.items[extents[i].frame].avoided)
            add_place(writer, &places[i]);
    }
}

/* The base's frames keep their numbers, since they are the first. */
static void add_base(struct ce_chunk_writer *writer, const struct ce_entry *base)
{
    CE_EACH (frame, &base->frames) {
        bool usable = ce_pack_finder_adopt(writer->finder, frame->pack);
        CE_PUSH(writer->arena, &writer->uses,
                (struct ce_frame_use){.frame = frame, .avoided = !usable});
    }
    add_extents(writer, base->list.chunks, base->list.chunk_count);
    CE_EACH (node, &base->tree)
        add_extents(writer, node->extents, node->extent_count);
}

static void add_pack(struct ce_chunk_writer *writer, const struct ce_pack *pack)
{
    CE_EACH (frame, &pack->frames) {
        struct place *places = CE_NEW(writer->arena, struct place, frame->chunk_count);
        uint32_t number = (uint32_t)writer->uses.count, offset = 0;
        for (uint32_t i = 0; i < frame->chunk_count; i++) {
            places[i] = (struct place){frame->chunks[i].digest, number, offset};
            add_place(writer, &places[i]);
            offset += frame->chunks[i].size;
        }
        CE_PUSH(writer->arena, &writer->uses, (struct ce_frame_use){.frame = frame});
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
        size += node->kind == CE_NODE_FILE ? node->state.size : 0;
    return !base || base->info.bytes < size / 2 ? 0 : CE_MAX(LEAST_SAMPLES_THRESHOLD, size / 8);
}

struct ce_chunk_writer *ce_chunk_writer_new(struct ce_cache *cache, struct ce_pack_finder *finder,
                                            const struct ce_tree *tree, const struct ce_entry *base,
                                            int level)
{
    struct ce_chunk_writer *writer = CE_NEW(cache->arena, struct ce_chunk_writer, 1);
    *writer = (struct ce_chunk_writer){
        .cache = cache,
        .arena = cache->arena,
        .finder = finder,
        .packs = ce_pack_writer_new(cache),
        .level = level ? level : DEFAULT_LEVEL,
        .workers = CE_NEW(cache->arena, struct worker, ce_cache_workers(cache)),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .read_ended = PTHREAD_COND_INITIALIZER,
        .samples_threshold = samples_threshold(cache, tree, base),
    };
    if (base)
        add_base(writer, base);
    return writer;
}

void ce_chunk_writer_free(struct ce_chunk_writer *writer)
{
    for (unsigned i = 0; i < ce_cache_workers(writer->cache); i++)
        ce_frame_builder_free(&writer->workers[i].builder);
    ce_pack_writer_free(writer->packs);
    ce_map_free(&writer->places);
}

/* Reads a pack's table, or with NULL the remote's samples, and lets go of the mutex meanwhile. */
static bool read_unlocked(struct ce_chunk_writer *writer, struct ce_pack *pack,
                          struct ce_error *err)
{
    writer->reads++;
    pthread_mutex_unlock(&writer->mutex);
    bool ok = pack ? ce_pack_finder_open(writer->finder, pack, err)
                   : ce_pack_finder_read_samples(writer->finder, err);
    pthread_mutex_lock(&writer->mutex);
    if (ok && pack)
        add_pack(writer, pack);
    writer->reads--;
    pthread_cond_broadcast(&writer->read_ended);
    return ok;
}

/* Gives the chunk's place, which may be in an avoided frame, or NULL. A guess only names a pack,
 * whose table then answers for all its chunks, so most lookups end at the first step. */
static bool look_up(struct ce_chunk_writer *writer, const struct ce_digest *digest,
                    struct place **place, struct ce_error *err)
{
    while (!(*place = ce_map_find(&writer->places, digest, sizeof *digest))) {
        struct ce_pack *pack = ce_pack_finder_guess(writer->finder, digest);
        bool wants_samples = !pack && writer->new_bytes >= writer->samples_threshold;
        if (wants_samples)
            writer->samples_threshold = UINT64_MAX;
        if (pack || wants_samples) {
            if (!read_unlocked(writer, pack, err))
                return false;
        } else if (writer->reads) {
            pthread_cond_wait(&writer->read_ended, &writer->mutex);
        } else {
            break;
        }
    }
    return true;
}

static bool use_place(const struct ce_chunk_writer *writer, const struct place *place,
                      struct ce_extent *extent)
{
    if (!place || writer->uses.items[place->frame].avoided)
        return false;
    extent->frame = place->frame;
    extent->offset = place->offset;
    return true;
}

bool ce_chunk_writer_find(struct ce_chunk_writer *writer, struct ce_extent *extent, bool *found,
                          struct ce_error *err)
{
    struct place *place;
    pthread_mutex_lock(&writer->mutex);
    bool ok = look_up(writer, &extent->digest, &place, err);
    *found = ok && use_place(writer, place, extent);
    pthread_mutex_unlock(&writer->mutex);
    return ok;
}

/* Gives the chunk the next place in the worker's frame, before its bytes are copied there. */
static void claim(struct ce_chunk_writer *writer, struct worker *worker, struct place *place,
                  struct ce_extent *extent)
{
    if (!worker->frame) {
        worker->frame = CE_NEW(writer->arena, struct ce_frame, 1);
        worker->number = (uint32_t)writer->uses.count;
        CE_PUSH(writer->arena, &writer->uses,
                (struct ce_frame_use){.frame = worker->frame, .fresh = true});
    }
    if (!place) {
        place = CE_NEW(writer->arena, struct place, 1);
        writer->new_bytes += extent->size;
    }
    *place = (struct place){extent->digest, worker->number, (uint32_t)worker->builder.raw.size};
    add_place(writer, place);
    use_place(writer, place, extent);
}

static bool close_frame(void *user, size_t index, unsigned thread, struct ce_error *err)
{
    (void)thread;
    struct ce_chunk_writer *writer = user;
    struct worker *worker = &writer->workers[index];
    struct ce_frame *frame = worker->frame;
    worker->frame = NULL;
    return !frame ||
           (ce_frame_builder_finish(&worker->builder, writer->arena, writer->level, frame, err) &&
            ce_pack_writer_add(writer->packs, frame, worker->builder.packed.data, err));
}

bool ce_chunk_writer_put(struct ce_chunk_writer *writer, unsigned worker, struct ce_extent *extent,
                         const void *bytes, struct ce_error *err)
{
    struct ce_frame_builder *builder = &writer->workers[worker].builder;
    struct place *place;
    assert(extent->size && extent->size <= CE_CHUNK_MOST);
    pthread_mutex_lock(&writer->mutex);
    bool ok = look_up(writer, &extent->digest, &place, err);
    bool is_new = ok && !use_place(writer, place, extent);
    if (is_new)
        claim(writer, &writer->workers[worker], place, extent);
    pthread_mutex_unlock(&writer->mutex);
    if (!is_new)
        return ok;
    ce_frame_builder_add(builder, &(struct ce_chunk){extent->digest, (uint32_t)extent->size},
                         bytes);
    return !ce_frame_builder_is_full(builder) || close_frame(writer, worker, worker, err);
}

static void count_needs(struct ce_chunk_writer *writer, const struct ce_extent *extents,
                        uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (extents[i].frame != CE_HOLE)
            writer->uses.items[extents[i].frame].needed += extents[i].size;
}

static void count_needs_of_tree(struct ce_chunk_writer *writer, const struct ce_tree *tree)
{
    CE_EACH (use, &writer->uses)
        use->needed = 0;
    CE_EACH (node, tree)
        count_needs(writer, node->extents, node->extent_count);
}

bool ce_chunk_writer_avoid_scattered(struct ce_chunk_writer *writer, const struct ce_tree *tree)
{
    writer->samples_threshold = UINT64_MAX;
    count_needs_of_tree(writer, tree);
    return ce_avoid_scattered_frames(&writer->uses, ce_cache_has_remote_index(writer->cache));
}

bool ce_chunk_writer_avoids(const struct ce_chunk_writer *writer, const struct ce_extent *extent)
{
    return extent->frame != CE_HOLE && writer->uses.items[extent->frame].avoided;
}

uint64_t ce_chunk_writer_new_bytes(const struct ce_chunk_writer *writer)
{
    return writer->new_bytes;
}

/* Every load of the entry reads each frame of its list, so a scattered list is stored whole again.
 */
static bool limit_list_frames(struct ce_chunk_writer *writer, struct ce_file_list *list,
                              struct ce_error *err)
{
    struct ce_map frames = {0};
    bool ok = true, found;
    for (uint32_t i = 0; ok && i < list->chunk_count; i++) {
        struct ce_extent *chunk = &list->chunks[i];
        ok = ce_chunk_writer_find(writer, chunk, &found, err);
        if (found)
            ce_map_insert(&frames, &chunk->frame, sizeof chunk->frame, chunk);
    }
    if (frames.count > LIST_FRAME_LIMIT + list->size / CE_MIB)
        for (uint32_t number = 0; number < writer->uses.count; number++)
            writer->uses.items[number].avoided |= !!ce_map_find(&frames, &number, sizeof number);
    ce_map_free(&frames);
    return ok;
}

/* The list gets frames of its own, so that reading it fetches no content. */
static bool store_list(struct ce_chunk_writer *writer, struct ce_file_list *list,
                       struct ce_error *err)
{
    const unsigned char *bytes = list->bytes;
    list->chunks = CE_NEW(writer->arena, struct ce_extent, list->size / CE_CHUNK_LEAST + 1);
    for (uint64_t at = 0; at < list->size;) {
        struct ce_extent *chunk = &list->chunks[list->chunk_count++];
        chunk->size = ce_chunk_length(bytes + at, list->size - at);
        chunk->digest = ce_sha256_of(bytes + at, chunk->size);
        at += chunk->size;
    }
    if (!limit_list_frames(writer, list, err))
        return false;
    for (uint64_t i = 0, at = 0; i < list->chunk_count; at += list->chunks[i++].size)
        if (!ce_chunk_writer_put(writer, 0, &list->chunks[i], bytes + at, err))
            return false;
    return close_frame(writer, 0, 0, err);
}

static void renumber(const uint32_t *numbers, struct ce_extent *extents, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (extents[i].frame != CE_HOLE)
            extents[i].frame = numbers[extents[i].frame];
}

bool ce_chunk_writer_finish(struct ce_chunk_writer *writer, struct ce_entry *entry,
                            struct ce_packs *fresh, struct ce_error *err)
{
    unsigned workers = ce_cache_workers(writer->cache);
    if (!ce_parallel(workers, workers, close_frame, writer, err) ||
        (entry->list.size > CE_INLINE_LIST_TARGET && !store_list(writer, &entry->list, err)) ||
        !ce_pack_writer_flush(writer->packs, fresh, err))
        return false;
    uint32_t *numbers = CE_NEW(writer->arena, uint32_t, writer->uses.count);
    count_needs_of_tree(writer, &entry->tree);
    count_needs(writer, entry->list.chunks, entry->list.chunk_count);
    entry->frames = (struct ce_frames){0};
    for (size_t i = 0; i < writer->uses.count; i++) {
        numbers[i] = (uint32_t)entry->frames.count;
        if (writer->uses.items[i].needed)
            CE_PUSH(writer->arena, &entry->frames, *writer->uses.items[i].frame);
    }
    renumber(numbers, entry->list.chunks, entry->list.chunk_count);
    CE_EACH (node, &entry->tree)
        renumber(numbers, node->extents, node->extent_count);
    return true;
}
