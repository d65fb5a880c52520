#include "eviction.h"

#include <assert.h>
#include <string.h>

/* These are the bytes of a pack that are not frames: for the pack, for each frame and for each
 * chunk. */
#define PACK_OVERHEAD 45
#define FRAME_OVERHEAD 38
#define CHUNK_OVERHEAD 35
/* A repack that would free less than this is not worth its requests. */
#define LEAST_GAIN (4 * CE_KIB)

/* Returns the index of the first range that ends at or after `offset`. */
static size_t first_reaching(const struct ce_ranges *ranges, uint32_t offset)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].end < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t ce_ranges_overlap(const struct ce_ranges *ranges, struct ce_range range)
{
    uint32_t overlap = 0;
    for (size_t i = first_reaching(ranges, range.start);
         i < ranges->count && ranges->items[i].start < range.end; i++)
        overlap +=
            CE_MIN(ranges->items[i].end, range.end) - CE_MAX(ranges->items[i].start, range.start);
    return overlap;
}

void ce_ranges_add(struct ce_arena *arena, struct ce_ranges *ranges, struct ce_range range)
{
    assert(range.start < range.end);
    size_t first = first_reaching(ranges, range.start), after = first, count = ranges->count;
    for (; after < count && ranges->items[after].start <= range.end; after++) {
        range.start = CE_MIN(range.start, ranges->items[after].start);
        range.end = CE_MAX(range.end, ranges->items[after].end);
    }
    if (after == first)
        CE_PUSH(arena, ranges, range);
    if (after != first + 1)
        memmove(&ranges->items[first + 1], &ranges->items[after], (count - after) * sizeof range);
    ranges->items[first] = range;
    ranges->count = first + 1 + count - after;
}

void ce_eviction_add_pack(struct ce_eviction *eviction, const struct ce_gc_pack *pack)
{
    struct ce_gc_pack *copy = CE_NEW(eviction->arena, struct ce_gc_pack, 1);
    *copy = *pack;
    if (!ce_map_insert(&eviction->packs_by_name, &copy->pack.name, sizeof copy->pack.name, copy))
        CE_PUSH(eviction->arena, &eviction->packs, copy);
}

struct ce_gc_pack *ce_eviction_pack(const struct ce_eviction *eviction, const struct ce_pack *pack)
{
    return ce_map_find(&eviction->packs_by_name, &pack->name, sizeof pack->name);
}

struct ce_gc_frame *ce_eviction_frame(const struct ce_eviction *eviction,
                                      const struct ce_frame *frame)
{
    const struct ce_gc_pack *pack = ce_eviction_pack(eviction, frame->pack);
    return pack ? ce_map_find(&pack->frames, &frame->offset, sizeof frame->offset) : NULL;
}

/* Returns the room that a pack takes as soon as anything in it is needed. */
static uint64_t base_cost(const struct ce_gc_pack *pack)
{
    return pack->fixed ? pack->cost : PACK_OVERHEAD + pack->cost - pack->object.size;
}

/* Returns the room that the span's chunks would add. It takes a frame to compress evenly. */
static uint64_t span_cost(const struct ce_eviction *eviction, const struct ce_frame *frame,
                          const struct ce_span *span)
{
    const struct ce_gc_pack *pack = ce_eviction_pack(eviction, frame->pack);
    const struct ce_gc_frame *known = ce_eviction_frame(eviction, frame);
    struct ce_range range = {span->offset, span->offset + span->size};
    if (!pack || pack->fixed)
        return 0;
    uint64_t added = span->size - (known ? ce_ranges_overlap(&known->live, range) : 0);
    uint64_t whole = frame->size + FRAME_OVERHEAD + (uint64_t)frame->chunk_count * CHUNK_OVERHEAD;
    return (added * whole + frame->raw_size - 1) / frame->raw_size;
}

static uint64_t added_cost(const struct ce_eviction *eviction, const struct ce_gc_item *item)
{
    struct ce_map counted = {0};
    uint64_t cost = item->cost;
    CE_EACH (frame, &item->frames) {
        const struct ce_gc_pack *pack = ce_eviction_pack(eviction, frame->pack);
        if (pack && !pack->needed &&
            !ce_map_insert(&counted, &pack->pack.name, sizeof pack->pack.name, pack))
            cost += base_cost(pack);
    }
    ce_map_free(&counted);
    CE_EACH (span, &item->spans)
        cost += span_cost(eviction, &item->frames.items[span->frame], span);
    return cost;
}

static void keep_span(struct ce_eviction *eviction, const struct ce_frame *frame,
                      const struct ce_span *span)
{
    struct ce_gc_pack *pack = ce_eviction_pack(eviction, frame->pack);
    struct ce_gc_frame *known = ce_eviction_frame(eviction, frame);
    if (!pack)
        return;
    pack->live += span_cost(eviction, frame, span);
    if (!known) {
        known = CE_NEW(eviction->arena, struct ce_gc_frame, 1);
        known->offset = frame->offset;
        ce_map_insert(&pack->frames, &known->offset, sizeof known->offset, known);
    }
    ce_ranges_add(eviction->arena, &known->live,
                  (struct ce_range){span->offset, span->offset + span->size});
}

static void keep(struct ce_eviction *eviction, struct ce_gc_item *item)
{
    item->verdict = CE_GC_KEEP;
    CE_EACH (frame, &item->frames) {
        struct ce_gc_pack *pack = ce_eviction_pack(eviction, frame->pack);
        if (pack && !pack->needed) {
            pack->needed = true;
            pack->live = base_cost(pack);
        }
    }
    CE_EACH (span, &item->spans)
        keep_span(eviction, &item->frames.items[span->frame], span);
}

/* Storages round times, so among equals the later save counts as the more recently used. */
static int most_wanted_first(const void *a, const void *b)
{
    const struct ce_gc_item *left = a, *right = b;
    if (left->spared != right->spared)
        return right->spared - left->spared;
    if (left->used != right->used)
        return left->used < right->used ? 1 : -1;
    int64_t left_saved = left->summary ? left->summary->info.created : 0;
    int64_t right_saved = right->summary ? right->summary->info.created : 0;
    return (left_saved < right_saved) - (left_saved > right_saved);
}

void ce_eviction_decide(struct ce_eviction *eviction, uint64_t limit)
{
    uint64_t total = 0;
    CE_SORT(&eviction->items, most_wanted_first);
    CE_EACH (item, &eviction->items) {
        if (item->verdict != CE_GC_OPEN)
            continue;
        uint64_t cost = added_cost(eviction, item);
        item->verdict = CE_GC_EVICT;
        if (item->spared || (limit && total + cost <= limit)) {
            keep(eviction, item);
            total += cost;
        }
    }
}

static uint64_t gain_of(const struct ce_gc_pack *pack)
{
    return pack->needed && !pack->fixed ? pack->cost - CE_MIN(pack->live, pack->cost) : 0;
}

static int deadest_first(const void *a, const void *b)
{
    const struct ce_gc_pack *left = *(struct ce_gc_pack *const *)a;
    const struct ce_gc_pack *right = *(struct ce_gc_pack *const *)b;
    uint64_t left_share = gain_of(left) * (right->cost + 1);
    uint64_t right_share = gain_of(right) * (left->cost + 1);
    return (left_share < right_share) - (left_share > right_share);
}

void ce_eviction_choose_repacks(struct ce_eviction *eviction, uint64_t limit)
{
    uint64_t total = 0;
    CE_EACH (item, &eviction->items)
        total += item->verdict == CE_GC_KEEP ? item->cost : 0;
    CE_EACH (pack, &eviction->packs)
        total += (*pack)->needed ? (*pack)->cost : 0;
    CE_SORT(&eviction->packs, deadest_first);
    CE_EACH (each, &eviction->packs) {
        struct ce_gc_pack *pack = *each;
        uint64_t gain = gain_of(pack);
        bool mostly_dead = gain > pack->cost / 2 && gain >= LEAST_GAIN;
        bool helps = total > limit && gain > pack->cost / 50;
        pack->repack = pack->needed && !pack->fixed && (pack->suspect || mostly_dead || helps);
        total -= pack->repack ? gain : 0;
    }
}

void ce_eviction_free(struct ce_eviction *eviction)
{
    CE_EACH (pack, &eviction->packs)
        ce_map_free(&(*pack)->frames);
    ce_map_free(&eviction->packs_by_name);
}
