#include "../../unit.h"

#include "cache/gc/eviction.h"

#define PACK_SIZE 1000000
#define NO_LIMIT UINT64_MAX

PROPERTY(ranges_agree_with_a_bitmap)
{
    struct ce_ranges ranges = {0};
    bool bytes[64] = {false};
    for (int round = 0; round < 10; round++) {
        uint32_t start = random_below(56), end = start + 1 + random_below(8), overlap = 0;
        for (uint32_t i = start; i < end; i++) {
            overlap += bytes[i];
            bytes[i] = true;
        }
        EXPECT(ce_ranges_overlap(&ranges, (struct ce_range){start, end}) == overlap);
        ce_ranges_add(arena, &ranges, (struct ce_range){start, end});
        for (size_t i = 1; i < ranges.count; i++)
            EXPECT(ranges.items[i - 1].end < ranges.items[i].start);
    }
}

/* Each pack is one frame that does not compress. */
static struct ce_gc_pack *add_pack(struct ce_eviction *eviction, unsigned char name)
{
    struct ce_gc_pack pack = {
        .pack = {.name = {{name}}, .size = PACK_SIZE}, .object.size = PACK_SIZE, .cost = PACK_SIZE};
    ce_eviction_add_pack(eviction, &pack);
    return ce_eviction_pack(eviction, &pack.pack);
}

/* Entries are added from the most recently used to the least. */
static struct ce_gc_item *add_entry(struct ce_eviction *eviction, struct ce_gc_pack *pack,
                                    uint32_t start, uint32_t end)
{
    struct ce_gc_item item = {.used = -(int64_t)eviction->items.count, .cost = 100};
    CE_PUSH(eviction->arena, &item.frames,
            (struct ce_frame){.pack = &pack->pack, .size = PACK_SIZE - 83, .raw_size = PACK_SIZE});
    CE_PUSH(eviction->arena, &item.spans, (struct ce_span){0, start, end - start});
    CE_PUSH(eviction->arena, &eviction->items, item);
    return &eviction->items.items[eviction->items.count - 1];
}

/* Returns a letter for each entry, from the most wanted on: k if it is kept, and otherwise e. */
static const char *decide(struct ce_eviction *eviction, uint64_t limit)
{
    char *verdicts = ce_alloc(eviction->arena, eviction->items.count + 1, 1);
    ce_eviction_decide(eviction, limit);
    ce_eviction_choose_repacks(eviction, limit);
    for (size_t i = 0; i < eviction->items.count; i++)
        verdicts[i] = eviction->items.items[i].verdict == CE_GC_KEEP ? 'k' : 'e';
    ce_eviction_free(eviction);
    return verdicts;
}

TEST(shared_chunks_count_once_and_dead_ones_not_at_all)
{
    struct ce_eviction eviction = {.arena = arena};
    struct ce_gc_pack *pack = add_pack(&eviction, 1);
    add_entry(&eviction, pack, 0, 200000);
    add_entry(&eviction, pack, 100000, 300000);
    add_entry(&eviction, pack, 300000, 400000);
    EXPECT(ce_equal(decide(&eviction, 310000), "kke") && pack->repack);
}

TEST(an_entry_that_is_too_large_does_not_take_the_older_ones_with_it)
{
    struct ce_eviction eviction = {.arena = arena};
    struct ce_gc_pack *large = add_pack(&eviction, 1);
    add_entry(&eviction, large, 0, PACK_SIZE);
    add_entry(&eviction, add_pack(&eviction, 2), 0, 1000);
    EXPECT(ce_equal(decide(&eviction, 5000), "ek") && !large->needed);
}

TEST(the_spared_entry_stays_whatever_the_limit)
{
    struct ce_eviction eviction = {.arena = arena};
    struct ce_gc_pack *pack = add_pack(&eviction, 1);
    add_entry(&eviction, pack, 0, 1000);
    add_entry(&eviction, pack, 1000, 2000)->spared = true;
    EXPECT(ce_equal(decide(&eviction, 0), "ke") && eviction.items.items[0].spared);
}

TEST(a_pack_that_cannot_be_repacked_counts_in_full)
{
    struct ce_eviction eviction = {.arena = arena};
    struct ce_gc_pack *first = add_pack(&eviction, 1), *second = add_pack(&eviction, 2);
    first->fixed = second->fixed = true;
    add_entry(&eviction, first, 0, 1000);
    add_entry(&eviction, second, 0, 1000);
    add_entry(&eviction, first, 1000, PACK_SIZE);
    EXPECT(ce_equal(decide(&eviction, PACK_SIZE + 1000), "kek") && !first->repack);
}

TEST(a_mostly_live_pack_is_repacked_only_to_reach_the_limit)
{
    static const uint64_t limits[] = {NO_LIMIT, 1800000};
    for (size_t i = 0; i < CE_COUNT(limits); i++) {
        struct ce_eviction eviction = {.arena = arena};
        struct ce_gc_pack *fuller = add_pack(&eviction, 1), *emptier = add_pack(&eviction, 2);
        add_entry(&eviction, fuller, 0, 900000);
        add_entry(&eviction, emptier, 0, 700000);
        EXPECT(ce_equal(decide(&eviction, limits[i]), "kk"));
        EXPECT(!fuller->repack && emptier->repack == (limits[i] != NO_LIMIT));
    }
}
