#include "scatter.h"

#include "cudaenv/core/memory.h"

/* An entry on a remote may use this many packs, and one more for each BYTES_PER_PACK that it needs.
 */
#define BASE_PACK_LIMIT 8
#define BYTES_PER_PACK (16 * CE_MIB)
/* Merging leaves room for this many saves that store nothing again. */
#define PACK_HEADROOM 6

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
        any = limit_waste(&arena, uses, CE_MAX(needed / 7, 2 * CE_MIB), needed / 20);
        /* A save that stores chunks again anyway spares the next ones from doing so. */
        any |= limit_packs(&arena, uses, any ? target + 1 : limit, target);
    } else {
        any = limit_waste(&arena, uses, needed / 2 + 4 * CE_FRAME_TARGET, needed / 4);
    }
    ce_arena_free(&arena);
    return any;
}
