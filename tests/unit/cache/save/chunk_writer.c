#include "../../unit.h"

#include "cache/save/chunk_writer.h"

/* Each frame is in a pack of its own. */
static void add_frame(struct ce_arena *arena, struct ce_frame_uses *uses, uint64_t raw_size,
                      uint64_t needed)
{
    struct ce_frame *frame = CE_NEW(arena, struct ce_frame, 1);
    *frame =
        (struct ce_frame){.pack = CE_NEW(arena, struct ce_pack, 1), .raw_size = (uint32_t)raw_size};
    frame->pack->name = ce_sha256_of(&uses->count, sizeof uses->count);
    CE_PUSH(arena, uses, (struct ce_frame_use){.frame = frame, .needed = needed});
}

TEST(a_few_small_changes_store_nothing_again)
{
    struct ce_frame_uses uses = {0};
    add_frame(arena, &uses, CE_FRAME_TARGET, CE_FRAME_TARGET - CE_MIB);
    for (int i = 0; i < 5; i++)
        add_frame(arena, &uses, 1000, 1000);
    EXPECT(!ce_avoid_scattered_frames(&uses, true));
}

PROPERTY(what_stays_in_use_on_a_remote_is_cheap_to_restore)
{
    struct ce_frame_uses uses = {0};
    uint64_t needed = 0, waste = 0, packs = 0;
    for (unsigned count = random_below(40); count--;) {
        unsigned size = 1 + random_below(CE_FRAME_TARGET);
        add_frame(arena, &uses, size, random_below(2) ? size : random_below(size));
    }
    ce_avoid_scattered_frames(&uses, true);
    CE_EACH (use, &uses) {
        needed += use->needed;
        if (use->needed && !use->avoided) {
            waste += use->frame->raw_size - use->needed;
            packs++;
        }
    }
    EXPECT(waste <= CE_MAX(needed / 6, 2 * CE_MIB) && packs < 8 + needed / (16 * CE_MIB));
}
