/* Reads every byte of entries, down to the digest of each chunk. */
#include "cudaenv/base/parallel.h"
#include "cudaenv/core/text.h"
#include "entries.h"
#include "inventory.h"

struct extents {
    CE_VECTOR(const struct ce_extent *);
};

struct inspection {
    struct ce_cache *cache;
    struct ce_entry entry;
    struct extents *by_frame;
    struct ce_frame_reader *readers;
    struct ce_progress_meter meter;
};

static bool inspect_frame(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    struct inspection *inspection = user;
    const struct ce_frame *frame = &inspection->entry.frames.items[index];
    struct ce_frame_reader *reader = &inspection->readers[worker];
    if (!ce_frame_read(inspection->cache, reader, frame, err)) {
        if (err->kind == CE_INTEGRITY)
            ce_pack_suspect(inspection->cache, frame->pack);
        return false;
    }
    ce_meter_add(&inspection->meter, frame->size);
    CE_EACH (extent, &inspection->by_frame[index]) {
        struct ce_digest actual =
            ce_sha256_of(reader->raw.data + (*extent)->offset, (*extent)->size);
        if (!ce_digest_equal(&actual, &(*extent)->digest))
            return ce_fail(err, CE_INTEGRITY, "a chunk does not have its digest");
    }
    return true;
}

static bool inspect_entry(struct ce_cache *cache, struct ce_entry_info *info, struct ce_error *err)
{
    struct ce_arena arena = {0};
    unsigned workers = ce_cache_workers(cache);
    struct inspection inspection = {.cache = cache,
                                    .readers = CE_NEW(&arena, struct ce_frame_reader, workers),
                                    .meter = {.context = cache->context, .name = "verifying"}};
    struct ce_entry *entry = &inspection.entry;
    bool ok = ce_entry_load(cache, &arena, info->key, entry, err);
    if (ok) {
        const char *key = info->key;
        *info = entry->info;
        info->key = key;
        inspection.meter.total = info->stored;
        inspection.by_frame = CE_NEW(&arena, struct extents, entry->frames.count);
        CE_EACH (node, &entry->tree)
            for (uint32_t i = 0; i < node->extent_count; i++)
                if (node->extents[i].frame != CE_HOLE)
                    CE_PUSH(&arena, &inspection.by_frame[node->extents[i].frame],
                            &node->extents[i]);
        ok = ce_parallel(workers, entry->frames.count, inspect_frame, &inspection, err);
        ce_meter_end(&inspection.meter);
    }
    for (unsigned i = 0; i < workers; i++)
        ce_frame_reader_free(&inspection.readers[i]);
    ce_arena_free(&arena);
    if (!ok && err->kind == CE_INTEGRITY)
        info->problem = ce_copy(cache->arena, err->message);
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
        ok = ok && (entry->problem || inspect_entry(cache, entry, err) ||
                    (!key && err->kind == CE_NOT_FOUND));
    ce_lock_release(&lock);
    return ok;
}
