#include "chunk_store.h"

#include "cache/repo/index.h"
#include "cache/repo/pack_writer.h"
#include "cudaenv/base/parallel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define DEFAULT_LEVEL 2
#define FRAME_CHUNKS_LIMIT 16384

struct place {
    struct ce_digest digest;
    uint32_t frame;
    uint32_t offset;
};

struct slot {
    struct ce_frame *frame;
    uint64_t needed; /* bytes of it that the tree refers to */
    bool fresh;
    bool shunned;
};

/* The frame that one worker is filling. */
struct builder {
    struct ce_frame *frame; /* NULL between two */
    uint32_t slot;
    struct ce_buf raw;
    struct ce_buf chunks;
    struct ce_buf packed;
    ZSTD_CCtx *zstd;
};

struct ce_chunk_store {
    struct ce_inventory *inventory;
    struct ce_arena *arena;
    struct ce_pack_writer *writer;
    int level;
    unsigned workers;
    struct builder *builders;

    pthread_mutex_t mutex; /* guards the rest, the inventory and the index */
    struct ce_map places;
    struct ce_map packs_by_id;
    struct {
        CE_VECTOR(struct slot);
    } slots;
};

struct ce_chunk_store *ce_chunk_store_new(struct ce_inventory *inventory, unsigned workers,
                                          int level)
{
    struct ce_arena *arena = inventory->cache->arena;
    struct ce_chunk_store *store = CE_NEW(arena, struct ce_chunk_store, 1);
    *store = (struct ce_chunk_store){
        .inventory = inventory,
        .arena = arena,
        .writer = ce_pack_writer_new(inventory->cache),
        .level = level ? level : DEFAULT_LEVEL,
        .workers = workers,
        .builders = CE_NEW(arena, struct builder, workers),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    CE_EACH (stocked, inventory)
        if (stocked->id && !stocked->doomed)
            ce_map_insert(&store->packs_by_id, &stocked->id, sizeof stocked->id, stocked);
    ce_index_begin(inventory->cache->index, false);
    return store;
}

void ce_chunk_store_free(struct ce_chunk_store *store)
{
    ce_index_end(store->inventory->cache->index);
    for (unsigned i = 0; i < store->workers; i++) {
        ce_buf_free(&store->builders[i].raw);
        ce_buf_free(&store->builders[i].chunks);
        ce_buf_free(&store->builders[i].packed);
        ZSTD_freeCCtx(store->builders[i].zstd);
    }
    ce_pack_writer_free(store->writer);
    ce_map_free(&store->places);
    ce_map_free(&store->packs_by_id);
}

/* The index only names a pack to look in. The pack's own table then answers for all its chunks, so
 * most lookups never reach SQLite. */
static bool take_pack(struct ce_chunk_store *store, struct ce_listed_pack *stocked,
                      struct ce_error *err)
{
    stocked->taken = true;
    if (!ce_inventory_examine(store->inventory, stocked, err))
        return false;
    CE_EACH (frame, &stocked->pack.frames) {
        struct place *places = CE_NEW(store->arena, struct place, frame->chunk_count);
        for (uint32_t i = 0, offset = 0; !frame->damaged && i < frame->chunk_count;
             offset += frame->chunks[i++].size) {
            places[i] =
                (struct place){frame->chunks[i].digest, (uint32_t)store->slots.count, offset};
            ce_map_insert(&store->places, &places[i].digest, sizeof places[i].digest, &places[i]);
        }
        CE_PUSH(store->arena, &store->slots, (struct slot){.frame = frame});
    }
    return true;
}

/* `place` may be in a shunned frame. */
static bool look_up(struct ce_chunk_store *store, const struct ce_digest *digest,
                    struct place **place, struct ce_error *err)
{
    if ((*place = ce_map_find(&store->places, digest, sizeof *digest)) || !store->packs_by_id.count)
        return true;
    int64_t id = ce_index_guess(store->inventory->cache->index, digest);
    struct ce_listed_pack *stocked = ce_map_find(&store->packs_by_id, &id, sizeof id);
    if (stocked && !stocked->taken && !take_pack(store, stocked, err))
        return false;
    *place = ce_map_find(&store->places, digest, sizeof *digest);
    return true;
}

static bool use_place(const struct ce_chunk_store *store, const struct place *place,
                      struct ce_extent *extent)
{
    if (!place || store->slots.items[place->frame].shunned)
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

static void claim(struct ce_chunk_store *store, struct builder *builder, struct place *place,
                  struct ce_extent *extent)
{
    if (!builder->frame) {
        builder->frame = CE_NEW(store->arena, struct ce_frame, 1);
        builder->slot = (uint32_t)store->slots.count;
        CE_PUSH(store->arena, &store->slots, (struct slot){.frame = builder->frame, .fresh = true});
    }
    if (!place)
        place = CE_NEW(store->arena, struct place, 1);
    *place = (struct place){extent->digest, builder->slot, (uint32_t)builder->raw.size};
    ce_map_insert(&store->places, &place->digest, sizeof place->digest, place);
    use_place(store, place, extent);
}

static bool close_frame(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct ce_chunk_store *store = user;
    struct builder *builder = &store->builders[index];
    struct ce_frame *frame = builder->frame;
    if (!frame)
        return true;
    if (!builder->zstd && !(builder->zstd = ZSTD_createCCtx()))
        return ce_fail(err, CE_FAILED, "out of memory");
    size_t room = ZSTD_compressBound(builder->raw.size);
    ce_buf_truncate(&builder->packed, 0);
    size_t size = ZSTD_compressCCtx(builder->zstd, ce_buf_extend(&builder->packed, room), room,
                                    builder->raw.data, builder->raw.size, store->level);
    if (ZSTD_isError(size))
        return ce_fail(err, CE_FAILED, "cannot compress: %s", ZSTD_getErrorName(size));
    *frame = (struct ce_frame){
        .digest = ce_sha256_of(builder->packed.data, size),
        .size = (uint32_t)size,
        .raw_size = (uint32_t)builder->raw.size,
        .chunk_count = (uint32_t)(builder->chunks.size / sizeof(struct ce_chunk)),
    };
    frame->chunks = (struct ce_chunk *)(void *)ce_buf_finish(&builder->chunks, store->arena);
    ce_buf_truncate(&builder->raw, 0);
    builder->frame = NULL;
    return ce_pack_writer_add(store->writer, frame, builder->packed.data, err);
}

bool ce_chunk_store_put(struct ce_chunk_store *store, unsigned worker, struct ce_extent *extent,
                        const void *bytes, struct ce_error *err)
{
    struct builder *builder = &store->builders[worker];
    struct place *place;
    pthread_mutex_lock(&store->mutex);
    bool ok = look_up(store, &extent->digest, &place, err),
         is_new = ok && !use_place(store, place, extent);
    if (is_new)
        claim(store, builder, place, extent);
    pthread_mutex_unlock(&store->mutex);
    if (!is_new)
        return ok;
    ce_buf_add_bytes(&builder->raw, bytes, extent->size);
    ce_buf_add_bytes(&builder->chunks, &(struct ce_chunk){extent->digest, (uint32_t)extent->size},
                     sizeof(struct ce_chunk));
    bool full = builder->raw.size >= CE_FRAME_TARGET ||
                builder->chunks.size >= FRAME_CHUNKS_LIMIT * sizeof(struct ce_chunk);
    return !full || close_frame(store, worker, worker, err);
}

static void count_needs(struct ce_chunk_store *store, const struct ce_tree *tree)
{
    CE_EACH (slot, &store->slots)
        slot->needed = 0;
    CE_EACH (node, tree)
        for (uint32_t i = 0; i < node->extent_count; i++)
            if (node->extents[i].frame != CE_HOLE)
                store->slots.items[node->extents[i].frame].needed += node->extents[i].size;
}

bool ce_chunk_store_shun_sparse(struct ce_chunk_store *store, const struct ce_tree *tree)
{
    uint64_t needed = 0, wasted = 0;
    bool any = false;
    count_needs(store, tree);
    CE_EACH (slot, &store->slots) {
        needed += slot->needed;
        if (slot->needed && !slot->fresh && slot->needed < slot->frame->raw_size)
            wasted += slot->frame->raw_size - slot->needed;
    }
    if (wasted < needed / 2 + 4 * CE_FRAME_TARGET)
        return false;
    CE_EACH (slot, &store->slots) {
        slot->shunned = !slot->fresh && slot->needed < slot->frame->raw_size / 2;
        any |= slot->shunned && slot->needed;
    }
    return any;
}

bool ce_chunk_store_is_shunned(const struct ce_chunk_store *store, const struct ce_extent *extent)
{
    return extent->frame != CE_HOLE && store->slots.items[extent->frame].shunned;
}

bool ce_chunk_store_finish(struct ce_chunk_store *store, struct ce_tree *tree,
                           struct ce_frames *frames, struct ce_packs *fresh, struct ce_error *err)
{
    if (!ce_parallel(store->workers, store->workers, close_frame, store, err) ||
        !ce_pack_writer_flush(store->writer, fresh, err))
        return false;
    uint32_t *numbers = CE_NEW(store->arena, uint32_t, store->slots.count);
    count_needs(store, tree);
    for (size_t i = 0; i < store->slots.count; i++) {
        numbers[i] = (uint32_t)frames->count;
        if (store->slots.items[i].needed)
            CE_PUSH(store->arena, frames, *store->slots.items[i].frame);
    }
    CE_EACH (node, tree)
        for (uint32_t i = 0; i < node->extent_count; i++)
            if (node->extents[i].frame != CE_HOLE)
                node->extents[i].frame = numbers[node->extents[i].frame];
    return true;
}
