/* Eviction, and removing the packs that no entry needs. */
#include "gc.h"

#include "cache/repo/entries.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

/* On a remote, a younger pack may belong to a save that is still running. */
#define DEFAULT_GRACE_SECONDS 3600
#define STALE_SECONDS 86400

static void forget_needs(struct ce_collection *collection)
{
    ce_map_free(&collection->frames);
    memset(collection->needed, 0, collection->inventory.count * sizeof *collection->needed);
}

static struct ce_frame_key key_of(const struct ce_frame *frame)
{
    return (struct ce_frame_key){frame->pack->name, frame->offset};
}

struct ce_frame *ce_collection_frame(const struct ce_collection *collection,
                                     const struct ce_frame *frame)
{
    struct ce_frame_key key = key_of(frame);
    return ce_map_find(&collection->frames, &key, sizeof key);
}

static uint64_t added_size(const struct ce_collection *collection, const struct ce_entry *entry)
{
    uint64_t size = 0;
    CE_EACH (frame, &entry->frames)
        size += ce_collection_frame(collection, frame) ? 0 : frame->size;
    /* Each chunk also has a line in its pack's table. */
    CE_EACH (node, &entry->tree)
        for (uint32_t i = 0; i < node->extent_count; i++)
            if (node->extents[i].frame != CE_HOLE &&
                !ce_collection_frame(collection, &entry->frames.items[node->extents[i].frame]))
                size += sizeof(struct ce_chunk);
    return size;
}

static void note_needs(struct ce_collection *collection, const struct ce_entry *entry)
{
    struct ce_arena *arena = collection->cache->arena;
    CE_EACH (frame, &entry->frames) {
        const struct ce_listed_pack *stocked =
            ce_inventory_find(&collection->inventory, &frame->pack->name);
        if (ce_collection_frame(collection, frame))
            continue;
        struct ce_frame_key *key = CE_NEW(arena, struct ce_frame_key, 1);
        *key = key_of(frame);
        ce_map_insert(&collection->frames, key, sizeof *key, CE_NEW(arena, struct ce_frame, 1));
        if (stocked)
            collection->needed[stocked - collection->inventory.items] += frame->size;
    }
}

/* Entries come most recently used first, and after the first that does not fit, none does. */
static bool judge_entry(struct ce_collection *collection, const struct ce_object *object,
                        bool spared, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    const struct ce_cache_limits *limits = collection->limits;
    struct ce_arena arena = {0};
    struct ce_entry entry = {0};
    bool old = limits->age_seconds != UINT64_MAX &&
               (ce_os_now() - object->modified) / CE_SECOND >= (int64_t)limits->age_seconds;
    bool wanted = spared || (!old && !collection->full), keep = wanted && cache->bundled, ok = true;
    /* A bundle's size is all that it needs, and reading one would count as a use. */
    if (wanted && !cache->bundled)
        ok = ce_entry_load_named(cache, &arena, object->name, &entry, err)
                 ? ce_inventory_has(&collection->inventory, &entry, &keep, err)
                 : err->kind == CE_INTEGRITY || err->kind == CE_NOT_FOUND;
    uint64_t size = ok && keep ? object->size + added_size(collection, &entry) : 0;
    collection->full |= collection->size + size > limits->size;
    if (ok && keep && (spared || !collection->full)) {
        note_needs(collection, &entry);
        collection->size += size;
        collection->swept->bytes_kept += object->size;
        CE_PUSH(cache->arena, &collection->kept, *object);
    } else if (ok) {
        CE_PUSH(cache->arena, &collection->evicted, *object);
    }
    ce_arena_free(&arena);
    return ok || ce_wrap(err, "cannot read %s/%s", CE_ENTRIES, object->name);
}

static bool evict(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    struct ce_objects entries = {0};
    const char *spared =
        collection->limits->spared ? ce_entry_name(cache->arena, collection->limits->spared) : "";
    if (!ce_entries_by_use(cache, &entries, err))
        return false;
    CE_SORT(&entries, ce_newest_object_first);
    for (int first = 1; first >= 0; first--)
        CE_EACH (object, &entries)
            if (ce_equal(object->name, spared) == first &&
                !(ce_os_check_interrupt(err) && judge_entry(collection, object, first, err)))
                return false;
    CE_EACH (object, &collection->evicted) {
        if (!ce_entry_delete(cache, object->name, err))
            return false;
        collection->swept->bytes_freed += object->size;
    }
    collection->swept->entries_removed = collection->evicted.count;
    collection->swept->entries_kept = collection->kept.count;
    return true;
}

/* Reads every entry again, since one that was saved or replaced meanwhile may need a marked pack.
 */
static bool recount(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    struct ce_objects entries = {0};
    bool ok = cache->storage->list(cache->storage, CE_ENTRIES, "", &entries, err);
    forget_needs(collection);
    for (size_t i = 0; ok && i < entries.count; i++) {
        struct ce_arena arena = {0};
        struct ce_entry entry;
        if (ce_entry_load_named(cache, &arena, entries.items[i].name, &entry, err))
            note_needs(collection, &entry);
        else
            ok = err->kind == CE_INTEGRITY || err->kind == CE_NOT_FOUND;
        ce_arena_free(&arena);
    }
    return ok;
}

static const char *doom_of(const struct ce_collection *collection,
                           const struct ce_listed_pack *stocked)
{
    return ce_format(collection->cache->arena, CE_MARK_DELETING "%s-%.8s", stocked->object.name,
                     collection->run.text);
}

/* Other machines take no lock of ours, so the packs are marked first; save.c has the other half. */
static bool announce_doom(struct ce_collection *collection, struct ce_error *err)
{
    uint64_t grace = DEFAULT_GRACE_SECONDS;
    bool any = false;
    if (!ce_number_setting("CUDAENV_CACHE_GRACE", 0, STALE_SECONDS, &grace, err))
        return false;
    for (size_t i = 0; i < collection->inventory.count; i++) {
        struct ce_listed_pack *stocked = &collection->inventory.items[i];
        stocked->taken =
            !collection->needed[i] &&
            (!grace || ce_os_now() - stocked->object.modified >= (int64_t)grace * CE_SECOND);
        if (stocked->taken &&
            !ce_cache_mark(collection->cache, CE_MARKS, doom_of(collection, stocked), err))
            return false;
        any |= stocked->taken;
    }
    return !any || recount(collection, err);
}

static bool remove_object(struct ce_cache *cache, const char *folder, const char *name,
                          struct ce_error *err)
{
    return cache->storage->remove(cache->storage, ce_object_name(cache->arena, folder, name), err);
}

static bool delete_packs(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    for (size_t i = 0; i < collection->inventory.count; i++) {
        const struct ce_listed_pack *stocked = &collection->inventory.items[i];
        bool goes = !collection->needed[i] && (!cache->remote || stocked->taken);
        *(goes ? &collection->swept->bytes_freed : &collection->swept->bytes_kept) +=
            stocked->object.size;
        if ((goes && !remove_object(cache, CE_PACKS, stocked->object.name, err)) ||
            (goes && stocked->suspect &&
             !remove_object(cache, CE_MARKS,
                            ce_format(cache->arena, CE_MARK_SUSPECT "%s", stocked->object.name),
                            err)) ||
            (cache->remote && stocked->taken &&
             !remove_object(cache, CE_MARKS, doom_of(collection, stocked), err)))
            return false;
    }
    return true;
}

/* What a killed gc or save left behind. */
static bool delete_stale(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    struct ce_objects drafts = {0};
    int64_t limit = ce_os_now() - STALE_SECONDS * CE_SECOND;
    CE_EACH (mark, &collection->inventory.marks)
        if (ce_after(mark->name, CE_MARK_DELETING) && mark->modified < limit &&
            !remove_object(cache, CE_MARKS, mark->name, err))
            return false;
    if (!cache->storage->list(cache->storage, CE_DRAFTS, "", &drafts, err))
        return false;
    CE_EACH (draft, &drafts)
        if (draft->modified < limit && !remove_object(cache, CE_DRAFTS, draft->name, err))
            return false;
    return true;
}

static bool collect(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_cache *cache = collection->cache;
    if (!ce_inventory_take(cache, &collection->inventory, err))
        return false;
    collection->inventory.trusting = true;
    collection->needed = CE_NEW(cache->arena, uint64_t, collection->inventory.count);
    return evict(collection, err) &&
           (cache->remote ? announce_doom(collection, err)
                          : ce_collection_repack(collection, err)) &&
           delete_packs(collection, err) && delete_stale(collection, err);
}

static bool evict_past_limit(struct ce_cache *cache, const char *spared, struct ce_error *err)
{
    struct ce_cache_limits limits = {cache->size_limit, UINT64_MAX, spared};
    struct ce_objects objects = {0};
    struct ce_gc_result swept;
    uint64_t size = 0;
    if (!cache->storage->list(cache->storage, CE_ENTRIES, "", &objects, err) ||
        !cache->storage->list(cache->storage, CE_PACKS, "", &objects, err))
        return false;
    CE_EACH (object, &objects)
        size += object->size;
    if (size <= limits.size)
        return true;
    /* With a tenth to spare, the next save need not evict again. */
    limits.size -= limits.size / 10;
    if (!ce_cache_gc(cache, &limits, &swept, err))
        return false;
    ce_log(cache->context, CE_STATUS, "Evicted %zu entries to keep the local store within %s",
           swept.entries_removed, ce_format_size(cache->arena, cache->size_limit));
    if (swept.bytes_kept > cache->size_limit)
        ce_log(cache->context, CE_NOTICE, "this entry alone is larger than CUDAENV_CACHE_MAX_SIZE");
    return true;
}

/* What a remote has is not worth going past the limit for. */
void ce_cache_keep_within_limit(struct ce_cache *cache, const char *spared)
{
    struct ce_cache *local = cache->remote ? cache->local : cache;
    struct ce_error err;
    if (local && !evict_past_limit(local, cache->remote ? NULL : spared, &err))
        ce_log(cache->context, CE_NOTICE, "cannot keep the cache within its size limit: %s",
               err.message);
}

bool ce_cache_gc(struct ce_cache *cache, const struct ce_cache_limits *limits,
                 struct ce_gc_result *swept, struct ce_error *err)
{
    struct ce_collection collection = {
        .cache = cache, .limits = limits, .swept = swept, .run = ce_random_name()};
    struct ce_lock lock = {0};
    *swept = (struct ce_gc_result){0};
    bool ok = ce_cache_check_writable(cache, err) &&
              ce_cache_enter(cache, !cache->remote, &lock, err) && collect(&collection, err);
    ce_lock_release(&lock);
    ce_map_free(&collection.frames);
    ce_inventory_free(&collection.inventory);
    return ok;
}
