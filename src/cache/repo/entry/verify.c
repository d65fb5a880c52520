/* Reads every byte of entries, and checks the digest of each chunk. */
#include "cache/repo/entries.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

struct verification {
    struct ce_cache *cache;
    struct ce_entry entry;
    struct ce_frame_reader *readers;
    struct ce_progress_meter meter;
};

static bool verify_frame(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    struct verification *verification = user;
    const struct ce_frame *frame = &verification->entry.frames.items[index];
    if (!ce_frame_read(verification->cache, &verification->readers[worker], frame, err)) {
        if (err->kind == CE_INTEGRITY)
            ce_pack_suspect(verification->cache, frame->pack);
        return false;
    }
    ce_meter_add(&verification->meter, frame->size);
    return true;
}

/* Sets `moved` when a gc has repacked the entry under the verification. */
static bool verify_once(struct ce_cache *cache, struct ce_entry_info *info, bool *moved,
                        struct ce_error *err)
{
    struct ce_cache without_copies = *cache;
    struct ce_arena arena = {0};
    unsigned workers = ce_cache_workers(cache);
    struct verification verification = {.cache = cache,
                                        .readers = CE_NEW(&arena, struct ce_frame_reader, workers),
                                        .meter = {.context = cache->context, .name = "verifying"}};
    struct ce_entry *entry = &verification.entry;
    without_copies.local = NULL;
    bool ok = ce_entry_load_unverified(&without_copies, &arena, info->key, entry, err);
    *moved = false;
    if (ok) {
        info->problem = ce_entry_refusal(cache, entry);
        info->untrusted = info->problem;
        if (!cache->trust.keys.count)
            ce_entry_expect_chunks(&arena, entry);
        verification.meter.total = entry->info.stored;
        ok = ce_parallel(workers, entry->frames.count, verify_frame, &verification, err);
        ce_meter_end(&verification.meter);
        *moved = !ok && err->kind == CE_INTEGRITY && ce_entry_has_moved(cache, entry);
    }
    for (unsigned i = 0; i < workers; i++)
        ce_frame_reader_free(&verification.readers[i]);
    ce_arena_free(&arena);
    return ok;
}

static bool verify_entry(struct ce_cache *cache, struct ce_entry_info *info, struct ce_error *err)
{
    bool moved = true, ok = false;
    while (moved)
        ok = verify_once(cache, info, &moved, err);
    if (!ok && err->kind == CE_INTEGRITY) {
        info->problem = ce_copy(cache->arena, err->message);
        info->untrusted = false;
    }
    return ok || err->kind == CE_INTEGRITY;
}

bool ce_cache_verify(struct ce_cache *cache, const char *key, struct ce_entry_infos *entries,
                     struct ce_error *err)
{
    struct ce_lock lock = {0};
    *entries = (struct ce_entry_infos){0};
    if (key)
        CE_PUSH(cache->arena, entries, (struct ce_entry_info){.key = key});
    bool ok =
        ce_cache_enter(cache, false, &lock, err) && (key || ce_cache_list(cache, "", entries, err));
    CE_EACH (entry, entries)
        ok = ok && (entry->problem || verify_entry(cache, entry, err) ||
                    (!key && err->kind == CE_NOT_FOUND));
    ce_lock_release(&lock);
    return ok;
}
