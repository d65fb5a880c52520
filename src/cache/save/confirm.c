#include "confirm.h"

#include "cache/repo/marks.h"
#include "cudaenv/base/context.h"

struct confirmation {
    struct ce_cache *cache;
    struct ce_marks marks;
    struct ce_packs packs;
    bool *lost;
};

static bool confirm_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct confirmation *confirmation = user;
    struct ce_pack *pack = confirmation->packs.items[index];
    if (ce_marks_find(&confirmation->marks, CE_MARK_DELETING, pack)) {
        confirmation->lost[index] = true;
        return true;
    }
    confirmation->lost[index] = !ce_pack_probe(confirmation->cache, pack, err);
    return !confirmation->lost[index] || err->kind == CE_INTEGRITY;
}

/* A gc on another machine marks packs, reads the entries, deletes the packs, and removes its marks.
 * We write the entry, look for marks, and then look for the packs. So either the gc sees our entry,
 * or we see a mark or a missing pack. */
bool ce_confirm_packs(struct ce_cache *cache, const struct ce_entry *entry, struct ce_packs *lost,
                      struct ce_error *err)
{
    struct confirmation confirmation = {.cache = cache,
                                        .packs = ce_packs_of(cache->arena, &entry->frames)};
    size_t count = confirmation.packs.count;
    confirmation.lost = CE_NEW(cache->arena, bool, count);
    bool ok = ce_marks_list(cache, &confirmation.marks, err) &&
              ce_parallel(ce_cache_workers(cache), count, confirm_pack, &confirmation, err);
    ce_marks_free(&confirmation.marks);
    for (size_t i = 0; i < count; i++)
        if (confirmation.lost[i])
            CE_PUSH(cache->arena, lost, confirmation.packs.items[i]);
    return ok;
}
