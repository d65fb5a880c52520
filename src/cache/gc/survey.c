#include "survey.h"

#include "cache/repo/objects.h"
#include "cache/repo/repo.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"

#define DEFAULT_GRACE_SECONDS 3600
#define GRACE_SECONDS_LIMIT 86400

static uint64_t cost_of(const struct ce_cache *cache, const struct ce_object *object)
{
    return cache->remote ? object->size : ce_usage_of_file(object->size);
}

static void add_item(struct ce_gc_survey *survey, const struct ce_gc_request *request,
                     struct ce_gc_item item)
{
    bool too_old = request->age_seconds != UINT64_MAX &&
                   (ce_os_now() - item.used) / CE_SECOND >= (int64_t)request->age_seconds;
    item.cost = cost_of(survey->cache, &item.object);
    item.verdict = too_old && !item.spared ? CE_GC_EVICT : CE_GC_OPEN;
    CE_PUSH(survey->eviction.arena, &survey->eviction.items, item);
}

static bool list_items(struct ce_gc_survey *survey, const struct ce_gc_request *request,
                       struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    const char *spared = request->spared ? ce_entry_name(cache->arena, request->spared) : "";
    struct ce_objects entries, results = {0};
    int64_t *used;
    if (!ce_entries_list(cache, "", &entries, err) ||
        !ce_entries_last_uses(cache, "", &entries, &used, err) ||
        !ce_cache_list_objects(cache, CE_RESULTS, "", &results, err))
        return false;
    for (size_t i = 0; i < entries.count; i++)
        add_item(survey, request,
                 (struct ce_gc_item){.object = entries.items[i],
                                     .used = used[i],
                                     .spared = ce_equal(entries.items[i].name, spared)});
    CE_EACH (result, &results)
        add_item(
            survey, request,
            (struct ce_gc_item){.object = *result, .used = result->modified, .is_result = true});
    return true;
}

static bool list_packs(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    struct ce_objects objects = {0};
    if (!ce_cache_list_objects(cache, CE_PACKS, "", &objects, err))
        return false;
    CE_EACH (object, &objects) {
        struct ce_gc_pack pack = {.object = *object, .cost = cost_of(cache, object)};
        if (!ce_pack_from_object(object, &pack.pack))
            continue;
        pack.suspect = ce_marks_find(&survey->marks, CE_MARK_SUSPECT, &pack.pack);
        ce_eviction_add_pack(&survey->eviction, &pack);
    }
    return true;
}

/* A save writes packs, then its entry, then the index. This reads them in the opposite order, so
 * whatever it finds, it also finds what that refers to. */
bool ce_gc_survey_take(struct ce_cache *cache, const struct ce_gc_request *request,
                       struct ce_gc_lease *lease, struct ce_gc_survey *survey, struct ce_error *err)
{
    uint64_t grace = DEFAULT_GRACE_SECONDS;
    *survey = (struct ce_gc_survey){.cache = cache, .lease = lease, .eviction.arena = cache->arena};
    if (cache->remote &&
        !ce_number_setting("CUDAENV_CACHE_GRACE", 0, GRACE_SECONDS_LIMIT, &grace, err))
        return false;
    survey->grace = cache->remote ? (int64_t)grace * CE_SECOND : 0;
    return ce_remote_index_read(cache, &survey->index, err) && list_items(survey, request, err) &&
           ce_cache_list_objects(cache, CE_LOCATIONS, "", &survey->locations, err) &&
           ce_marks_list(cache, &survey->marks, err) && list_packs(survey, err);
}

struct reading {
    struct ce_gc_survey *survey;
    struct ce_map locations; /* by name */
};

/* Only a pack that the listing or a mark gives reason to doubt is read. */
static bool check_packs(const struct ce_gc_survey *survey, struct ce_arena *arena,
                        const struct ce_entry *entry, struct ce_error *err)
{
    struct ce_frames doubted = {0};
    CE_EACH (frame, &entry->frames) {
        const struct ce_gc_pack *pack = ce_eviction_pack(&survey->eviction, frame->pack);
        if (!pack || pack->suspect || pack->object.size < frame->offset + frame->size)
            CE_PUSH(arena, &doubted, *frame);
    }
    struct ce_packs packs = ce_packs_of(arena, &doubted);
    CE_EACH (pack, &packs)
        if (!ce_pack_check_frames(survey->cache, *pack, &doubted, err))
            return false;
    return true;
}

/* Copies what the eviction needs, so that the rest of the entry can be freed. */
static void describe(struct ce_arena *arena, const struct ce_entry *entry, struct ce_gc_item *item)
{
    struct ce_entry_summary *summary = CE_NEW(arena, struct ce_entry_summary, 1);
    struct ce_buf locations = {0};
    *summary = ce_entry_summarize(arena, entry);
    summary->object_size = item->object.size;
    summary->object_time = item->object.modified;
    item->summary = summary;
    if (!*entry->copy_of)
        item->locations_name = ce_entry_locations_name(arena, entry);
    ce_put_locations(&locations, &entry->frames, &entry->spans);
    struct ce_cursor cursor = ce_cursor_over(locations.data, locations.size);
    ce_take_locations(&cursor, arena, &item->frames, &item->spans);
    ce_buf_free(&locations);
}

static bool read_entry(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct reading *reading = user;
    struct ce_gc_survey *survey = reading->survey;
    struct ce_cache *cache = survey->cache;
    struct ce_gc_item *item = &survey->eviction.items.items[index];
    if (item->is_result || item->summary || item->verdict != CE_GC_OPEN)
        return true;
    struct ce_arena arena = {0};
    struct ce_entry entry;
    bool ok = ce_gc_lease_renew(survey->lease, err) &&
              ce_entry_read_object(cache, &arena, item->object.name, &entry, err) &&
              (!ce_map_get(&reading->locations, ce_entry_locations_name(&arena, &entry)) ||
               ce_entry_follow_repacks(cache, &arena, &entry, err)) &&
              check_packs(survey, &arena, &entry, err);
    if (ok)
        describe(cache->arena, &entry, item);
    ce_arena_free(&arena);
    if (ok)
        return true;
    item->verdict = err->kind == CE_INTEGRITY ? CE_GC_EVICT : CE_GC_IGNORE;
    if (err->kind == CE_UNSUPPORTED)
        ce_log(cache->context, CE_NOTICE, "the entry %s is left alone: %s",
               ce_entry_key_in_name(cache->arena, item->object.name), err->message);
    return ce_entry_is_unreadable(err) ||
           ce_wrap(err, "cannot read %s/%s", CE_ENTRIES, item->object.name);
}

/* A local copy of a pack may have holes, which take no room. */
static void count_without_holes(struct ce_cache *cache, struct ce_gc_pack *pack)
{
    struct ce_error ignored;
    struct ce_stat stat;
    if (ce_os_stat(ce_cache_path(cache, ce_pack_object(cache->arena, &pack->pack)), &stat,
                   &ignored))
        pack->cost = CE_MIN(pack->cost, ce_usage_of_file(stat.allocated));
}

/* A pack cannot be repacked if it has lost its table, or if an entry that uses it cannot be given
 * new locations: that is a copy of a remote's entry, whose pack may have no table. */
static void find_fixed_packs(struct ce_gc_survey *survey)
{
    CE_EACH (item, &survey->eviction.items) {
        CE_EACH (frame, &item->frames) {
            struct ce_gc_pack *pack = ce_eviction_pack(&survey->eviction, frame->pack);
            if (!pack || pack->fixed)
                continue;
            pack->fixed = !item->locations_name || pack->pack.size != frame->pack->size;
            if (pack->fixed && !survey->cache->remote)
                count_without_holes(survey->cache, pack);
        }
    }
}

bool ce_gc_survey_read_entries(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct reading reading = {.survey = survey};
    /* The listing then has all that an entry needs, and reading one would count as a use. */
    if (survey->cache->storage->packs_go_with_entries)
        return true;
    CE_EACH (object, &survey->locations)
        ce_map_add(&reading.locations, object->name, object);
    bool ok = ce_parallel(ce_cache_workers(survey->cache), survey->eviction.items.count, read_entry,
                          &reading, err);
    ce_map_free(&reading.locations);
    find_fixed_packs(survey);
    return ok;
}

/* A young pack may belong to a save that is still running, and a restore may still be reading a
 * pack that was retired a moment ago. */
bool ce_gc_survey_may_delete(const struct ce_gc_survey *survey, const struct ce_gc_pack *pack)
{
    const struct ce_object *mark = ce_marks_find(&survey->marks, CE_MARK_RETIRED, &pack->pack);
    int64_t since = mark ? CE_MAX(mark->modified, pack->object.modified) : pack->object.modified;
    return !survey->grace || (!pack->retired && ce_os_now() - since >= survey->grace);
}

void ce_gc_survey_free(struct ce_gc_survey *survey)
{
    ce_eviction_free(&survey->eviction);
    ce_marks_free(&survey->marks);
    ce_remote_index_free(&survey->index);
}

/* Returns false if a pack of some entry is missing. */
static bool mark_needed_packs(struct ce_eviction *eviction)
{
    uint64_t *names = CE_NEW(eviction->arena, uint64_t, eviction->packs.count);
    struct ce_map packs = {0};
    bool complete = true;
    for (size_t i = 0; i < eviction->packs.count; i++) {
        names[i] = ce_short_digest(&eviction->packs.items[i]->pack.name);
        ce_map_insert(&packs, &names[i], sizeof names[i], eviction->packs.items[i]);
    }
    CE_EACH (item, &eviction->items) {
        for (size_t i = 0; item->summary && i < item->summary->packs.count; i++) {
            struct ce_gc_pack *pack =
                ce_map_find(&packs, &item->summary->packs.items[i], sizeof *names);
            complete &= pack != NULL;
            if (pack)
                pack->needed = true;
        }
    }
    ce_map_free(&packs);
    return complete;
}

/* Returns false if the index describes an entry that has been removed or replaced, since that may
 * have left a pack mostly dead. It does so too if there are entries and the index knows none of
 * them, since it then cannot tell. */
static bool apply_index(struct ce_gc_survey *survey)
{
    size_t found = 0, entries = 0;
    CE_EACH (item, &survey->eviction.items) {
        if (!item->is_result)
            item->summary = ce_remote_index_find(&survey->index, &item->object);
        found += item->summary != NULL;
        entries += !item->is_result;
    }
    return found == survey->index.content.entries.count && (found || !entries);
}

static bool has_nothing_to_do(struct ce_gc_survey *survey, uint64_t limit)
{
    struct ce_eviction *eviction = &survey->eviction;
    uint64_t total = 0;
    bool idle = mark_needed_packs(eviction);
    CE_EACH (item, &eviction->items) {
        idle &= item->verdict != CE_GC_EVICT;
        if (item->verdict == CE_GC_OPEN) {
            item->verdict = CE_GC_KEEP;
            total += item->cost;
        }
    }
    CE_EACH (each, &eviction->packs) {
        const struct ce_gc_pack *pack = *each;
        idle &= pack->needed ? !ce_marks_forbid(&survey->marks, &pack->pack)
                             : !ce_gc_survey_may_delete(survey, pack);
        total += pack->needed ? pack->cost : 0;
    }
    return idle && total <= limit;
}

bool ce_gc_check_idle(struct ce_gc_survey *survey, uint64_t limit, bool *idle, struct ce_error *err)
{
    *idle = apply_index(survey);
    if (*idle && !ce_gc_survey_read_entries(survey, err))
        return false;
    *idle = *idle && has_nothing_to_do(survey, limit);
    return true;
}

/* An entry that was read has its frames, which a repack may have changed since it was summarized.
 */
static struct ce_entry_summary summary_of(struct ce_arena *arena, const struct ce_gc_item *item)
{
    struct ce_entry_summary summary = *item->summary;
    struct ce_entry entry = {.info = summary.info, .frames = item->frames};
    if (item->frames.count)
        summary.packs = ce_entry_summarize(arena, &entry).packs;
    return summary;
}

bool ce_gc_renew_index(struct ce_gc_survey *survey, const struct ce_packs *fresh,
                       struct ce_error *err)
{
    const struct ce_index_file *old = &survey->index.content;
    struct ce_arena *arena = survey->cache->arena;
    struct ce_index_file content = {0};
    bool differs = fresh->count;
    CE_EACH (item, &survey->eviction.items) {
        if (item->verdict != CE_GC_KEEP || !item->summary)
            continue;
        const struct ce_entry_summary *known = ce_remote_index_find(&survey->index, &item->object);
        struct ce_entry_summary summary = summary_of(arena, item);
        differs |= !known || known->packs.count != summary.packs.count;
        for (size_t i = 0; !differs && i < summary.packs.count; i++)
            differs = known->packs.items[i] != summary.packs.items[i];
        CE_PUSH(arena, &content.entries, summary);
    }
    CE_EACH (pack, fresh)
        CE_PUSH(arena, &content.packs, ce_pack_sample(arena, *pack));
    CE_EACH (sample, &old->packs) {
        const struct ce_gc_pack *pack =
            ce_eviction_pack(&survey->eviction, &(struct ce_pack){.name = sample->name});
        if (pack && !pack->deleted && !pack->retired)
            CE_PUSH(arena, &content.packs, *sample);
    }
    differs |=
        content.entries.count != old->entries.count || content.packs.count != old->packs.count;
    return !differs || ce_remote_index_replace(survey->cache, &survey->index, &content, err);
}
