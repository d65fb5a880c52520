#include "candidates.h"

#include "cache/format/v1.h"
#include "cudaenv/core/text.h"
#include "entries.h"
#include "hints.h"
#include "objects.h"
#include "packs.h"

/* Some storages round an object's time to the second, so the headers settle near ties. */
#define TIE (2 * CE_SECOND)

struct ce_candidates {
    struct ce_cache *cache;
    const char *prefix;
    struct ce_objects objects; /* newest first */
    size_t objects_read;
    struct ce_entry_infos tied; /* the headers that were read last, newest first */
    size_t tied_given;
    struct ce_strings queries; /* the names to ask a storage for its newest match of */
    size_t listings;
    bool checked_packs; /* The entries without their packs have been dropped. */
};

struct ce_candidates *ce_candidates_new(struct ce_cache *cache, const char *prefix,
                                        const char *uncut)
{
    struct ce_arena *arena = cache->arena;
    struct ce_candidates *candidates = CE_NEW(arena, struct ce_candidates, 1);
    const char *name = ce_entry_full_name(arena, prefix);
    *candidates = (struct ce_candidates){.cache = cache, .prefix = prefix};
    if (uncut)
        CE_PUSH(arena, &candidates->queries, ce_entry_full_name(arena, uncut));
    CE_PUSH(arena, &candidates->queries, name);
    CE_PUSH(arena, &candidates->queries, ce_v1_name(arena, name));
    return candidates;
}

/* Each query is made only if the answers to those before will not do. One listing answers all. */
static bool list_more(struct ce_candidates *candidates, struct ce_error *err)
{
    struct ce_cache *cache = candidates->cache;
    if (cache->storage->newest)
        return cache->storage->newest(cache->storage,
                                      candidates->queries.items[candidates->listings++],
                                      &candidates->objects, err);
    candidates->listings = candidates->queries.count;
    bool ok = ce_entries_list(cache, candidates->prefix, &candidates->objects, err);
    CE_SORT(&candidates->objects, ce_object_compare_newest_first);
    return ok;
}

static bool read_tied(struct ce_candidates *candidates, struct ce_error *err)
{
    struct ce_cache *cache = candidates->cache;
    const struct ce_object *first = &candidates->objects.items[candidates->objects_read];
    size_t count = 1, left = candidates->objects.count - candidates->objects_read;
    /* In the local cache, an object has its entry's own time. */
    int64_t tie = cache->remote ? TIE : CE_SECOND / 50;
    while (count < left && first->modified - first[count].modified <= tie)
        count++;
    struct ce_entry_info *infos;
    if (!ce_entry_read_headers(cache, first, count, &infos, err))
        return false;
    candidates->objects_read += count;
    candidates->tied = (struct ce_entry_infos){0};
    candidates->tied_given = 0;
    for (size_t i = 0; i < count; i++)
        if (infos[i].key && ce_after(infos[i].key, candidates->prefix))
            CE_PUSH(cache->arena, &candidates->tied, infos[i]);
    CE_SORT(&candidates->tied, ce_entry_compare_newest_first);
    return true;
}

static bool lacks_a_pack(const struct ce_entry_summary *summary, const struct ce_map *packs)
{
    if (summary)
        CE_EACH (pack, &summary->packs)
            if (!ce_map_find(packs, pack, sizeof *pack))
                return true;
    return false;
}

static bool list_packs(struct ce_cache *cache, struct ce_map *packs, struct ce_error *err)
{
    struct ce_objects objects = {0};
    struct ce_pack pack;
    if (!ce_cache_list_objects(cache, CE_PACKS, "", &objects, err))
        return false;
    uint64_t *names = CE_NEW(cache->arena, uint64_t, objects.count);
    for (size_t i = 0; i < objects.count; i++) {
        if (ce_pack_from_object(&objects.items[i], &pack)) {
            names[i] = ce_short_digest(&pack.name);
            ce_map_insert(packs, &names[i], sizeof names[i], names);
        }
    }
    return true;
}

/* Drops the entries that are known to need a missing pack, and returns how many those were. */
static size_t drop_incomplete(struct ce_candidates *candidates, const struct ce_remote_index *index,
                              const struct ce_map *packs)
{
    struct ce_objects *objects = &candidates->objects;
    struct ce_entry_infos *tied = &candidates->tied;
    size_t before = objects->count + tied->count, kept = candidates->objects_read;
    for (size_t i = kept; i < objects->count; i++)
        if (!lacks_a_pack(ce_remote_index_find(index, &objects->items[i]), packs))
            objects->items[kept++] = objects->items[i];
    objects->count = kept;
    kept = candidates->tied_given;
    for (size_t i = kept; i < tied->count; i++) {
        const char *name = ce_entry_name(candidates->cache->arena, tied->items[i].key);
        const struct ce_entry_summary *summary =
            ce_map_get(&index->by_name, name + strlen(CE_ENTRY_PREFIX));
        if (!lacks_a_pack(summary, packs) || summary->info.created != tied->items[i].created)
            tied->items[kept++] = tied->items[i];
    }
    tied->count = kept;
    return before - objects->count - tied->count;
}

/* A bucket's lifecycle rule takes the packs of many entries at once. Trying those one by one would
 * cost several requests each. */
static bool check_packs(struct ce_candidates *candidates, struct ce_error *err)
{
    struct ce_cache *cache = candidates->cache;
    struct ce_remote_index index;
    struct ce_map packs = {0};
    candidates->checked_packs = true;
    bool ok = ce_remote_index_read(cache, &index, err) && list_packs(cache, &packs, err);
    size_t dropped = ok ? drop_incomplete(candidates, &index, &packs) : 0;
    if (dropped)
        ce_log(cache->context, CE_NOTICE,
               "%zu %s with %s %s passed over, because packs have been deleted; only "
               "'cudaenv cache gc' should delete from a remote, and no lifecycle rule",
               dropped, dropped == 1 ? "entry that starts" : "entries that start",
               candidates->prefix, dropped == 1 ? "is" : "are");
    ce_remote_index_free(&index);
    ce_map_free(&packs);
    return ok;
}

/* Does the next piece of work towards having a header to give, or sets `ended`. */
static bool advance(struct ce_candidates *candidates, bool *ended, struct ce_error *err)
{
    if (candidates->objects_read < candidates->objects.count)
        return read_tied(candidates, err);
    *ended = candidates->listings == candidates->queries.count;
    return *ended || list_more(candidates, err);
}

bool ce_candidates_next(struct ce_candidates *candidates, const struct ce_entry_info **info,
                        struct ce_error *err)
{
    struct ce_cache *cache = candidates->cache;
    for (bool ended = false; !ended;) {
        if (cache->pack_lost && candidates->objects.count && !candidates->checked_packs &&
            ce_cache_has_remote_index(cache) && !check_packs(candidates, err))
            return false;
        if (candidates->tied_given < candidates->tied.count) {
            *info = &candidates->tied.items[candidates->tied_given++];
            return true;
        }
        if (!advance(candidates, &ended, err))
            return false;
    }
    *info = NULL;
    return true;
}

bool ce_candidate_open(struct ce_cache *cache, const char *stored_key, struct ce_entry *entry,
                       const char **reason, struct ce_error *err)
{
    *reason = NULL;
    if (!ce_entry_load_unverified(cache, cache->arena, stored_key, entry, err)) {
        if (err->kind == CE_INTEGRITY)
            *reason = CE_DAMAGED;
        else if (err->kind == CE_UNSUPPORTED)
            *reason = CE_LATER_FORMAT;
        return false;
    }
    const char *refusal = ce_entry_refusal(cache, entry);
    if (!refusal)
        return true;
    *reason = CE_UNTRUSTED;
    return ce_fail(err, CE_INTEGRITY, "%s", refusal);
}
