#include "pack_index.h"

#include "cache/repo/index.h"
#include "cudaenv/core/memory.h"

#include <assert.h>

/* Each batch is a transaction, so that memory does not grow with the store. */
#define BATCH_SIZE 32

uint64_t ce_pack_fingerprint(struct ce_cache *cache, const struct ce_pack *pack)
{
    struct ce_error ignored;
    struct ce_stat stat;
    assert(!cache->remote);
    if (!ce_os_stat(ce_cache_path(cache, ce_pack_object(cache->arena, pack)), &stat, &ignored) ||
        stat.type != CE_REGULAR)
        return 0;
    return ((uint64_t)stat.changed ^ stat.inode << 32 ^ stat.size) | 1;
}

void ce_pack_index_add(struct ce_cache *cache, const struct ce_packs *packs)
{
    ce_index_begin(cache->index, true);
    CE_EACH (pack, packs) {
        ce_index_add_pack(cache->index, *pack);
        ce_index_set_fingerprint(cache->index, *pack, ce_pack_fingerprint(cache, *pack));
    }
    ce_index_end(cache->index);
}

/* A pack without a readable table is added with no chunks, so that it is not read again. */
static void add_batch(struct ce_cache *cache, struct ce_pack *const *packs, size_t count)
{
    struct ce_error ignored;
    struct ce_arena arena = {0};
    ce_index_begin(cache->index, true);
    for (size_t i = 0; i < count; i++) {
        struct ce_pack pack = *packs[i];
        if (!ce_pack_read_table(cache, &arena, &pack, &ignored))
            pack.frames.count = 0;
        ce_index_add_pack(cache->index, &pack);
    }
    ce_index_end(cache->index);
    ce_arena_free(&arena);
}

/* Returns those of `packs` that are not among `others`. */
static struct ce_packs subtract(struct ce_arena *arena, const struct ce_packs *packs,
                                const struct ce_packs *others)
{
    struct ce_map names = {0};
    struct ce_packs rest = {0};
    CE_EACH (pack, others)
        ce_map_insert(&names, &(*pack)->name, sizeof(*pack)->name, *pack);
    CE_EACH (pack, packs)
        if (!ce_map_find(&names, &(*pack)->name, sizeof(*pack)->name))
            CE_PUSH(arena, &rest, *pack);
    ce_map_free(&names);
    return rest;
}

bool ce_pack_index_update(struct ce_cache *cache, struct ce_error *err)
{
    struct ce_objects objects = {0};
    struct ce_packs listed = {0};
    ce_index_begin(cache->index, false);
    struct ce_packs indexed = ce_index_packs(cache->index);
    ce_index_end(cache->index);
    if (!ce_cache_list_objects(cache, CE_PACKS, "", &objects, err))
        return false;
    /* The oldest come first, so that the index ends up naming the newest pack with each chunk. */
    CE_SORT(&objects, ce_object_compare_newest_first);
    for (size_t i = objects.count; i--;) {
        struct ce_pack *pack = CE_NEW(cache->arena, struct ce_pack, 1);
        if (ce_pack_from_object(&objects.items[i], pack))
            CE_PUSH(cache->arena, &listed, pack);
    }
    struct ce_packs added = subtract(cache->arena, &listed, &indexed);
    struct ce_packs gone = subtract(cache->arena, &indexed, &listed);
    for (size_t at = 0; at < added.count; at += BATCH_SIZE) {
        if (!ce_os_check_interrupt(err))
            return false;
        add_batch(cache, added.items + at, CE_MIN(BATCH_SIZE, added.count - at));
    }
    if (gone.count) {
        ce_index_begin(cache->index, true);
        ce_index_drop_packs(cache->index, &gone);
        ce_index_end(cache->index);
    }
    return true;
}
