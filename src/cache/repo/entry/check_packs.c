/* Whether the packs of an entry are there. */
#include "cache/repo/entries.h"
#include "cache/repo/index.h"
#include "cache/repo/local/pack_index.h"
#include "cache/repo/marks.h"
#include "cudaenv/base/context.h"

struct pack_check {
    struct ce_cache *cache;
    const struct ce_frames *frames;
    struct ce_packs packs;
    bool *doubted;
};

static bool check_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct pack_check *check = user;
    struct ce_cache *cache = check->cache;
    struct ce_pack *pack = check->packs.items[index];
    if (check->doubted[index])
        return ce_pack_check_frames(cache, pack, check->frames, err);
    /* A local pack is as the index knows it, and reading a bundled entry has found its packs. */
    return !cache->remote || cache->bundled || ce_pack_probe(cache, pack, err);
}

static void doubt_changed_files(struct pack_check *check)
{
    struct ce_cache *cache = check->cache;
    ce_index_begin(cache->index, false);
    for (size_t i = 0; i < check->packs.count; i++) {
        const struct ce_pack *pack = check->packs.items[i];
        uint64_t known = ce_index_fingerprint(cache->index, pack);
        check->doubted[i] |= !known || known != ce_pack_fingerprint(cache, pack);
    }
    ce_index_end(cache->index);
}

bool ce_entry_check_packs(struct ce_cache *cache, const struct ce_entry *entry,
                          struct ce_error *err)
{
    struct pack_check check = {.cache = cache,
                               .frames = &entry->frames,
                               .packs = ce_packs_of(cache->arena, &entry->frames)};
    struct ce_marks marks;
    bool ok = ce_marks_list(cache, &marks, err);
    check.doubted = CE_NEW(cache->arena, bool, check.packs.count);
    for (size_t i = 0; i < check.packs.count; i++)
        check.doubted[i] = ce_marks_find(&marks, CE_MARK_SUSPECT, check.packs.items[i]);
    ce_marks_free(&marks);
    if (!cache->remote)
        doubt_changed_files(&check);
    return ok && ce_parallel(ce_cache_workers(cache), check.packs.count, check_pack, &check, err);
}
