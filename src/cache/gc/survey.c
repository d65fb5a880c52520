#include "survey.h"

#include "cache/repo/entry/objects.h"
#include "cache/repo/local/usage.h"
#include "cache/repo/packs.h"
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
    CE_PUSH(survey->plan.arena, &survey->plan.items, item);
}

static bool list_items(struct ce_gc_survey *survey, const struct ce_gc_request *request,
                       struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    const char *spared = request->spared ? ce_entry_name(cache->arena, request->spared, false) : "";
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
        ce_gc_plan_add_pack(&survey->plan, &pack);
    }
    return true;
}

/* A save writes packs, then its entry, then the index. This reads them in the opposite order, so
 * whatever it finds, it also finds what that refers to. */
bool ce_gc_survey_take(struct ce_cache *cache, const struct ce_gc_request *request,
                       struct ce_gc_lease *lease, struct ce_gc_survey *survey, struct ce_error *err)
{
    uint64_t grace = DEFAULT_GRACE_SECONDS;
    *survey = (struct ce_gc_survey){.cache = cache, .lease = lease, .plan.arena = cache->arena};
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
        const struct ce_gc_pack *pack = ce_gc_plan_pack(&survey->plan, frame->pack);
        if (!pack || pack->suspect || pack->object.size < frame->offset + frame->size)
            CE_PUSH(arena, &doubted, *frame);
    }
    struct ce_packs packs = ce_packs_of(arena, &doubted);
    CE_EACH (pack, &packs)
        if (!ce_pack_check_frames(survey->cache, *pack, &doubted, err))
            return false;
    return true;
}

/* Copies what the plan needs, so that the rest of the entry can be freed. */
static void describe(struct ce_arena *arena, const struct ce_entry *entry, struct ce_gc_item *item)
{
    struct ce_entry_summary *summary = CE_NEW(arena, struct ce_entry_summary, 1);
    struct ce_buf locations = {0};
    *summary = ce_entry_summarize(arena, entry);
    summary->object_size = item->object.size;
    summary->object_time = item->object.modified;
    item->summary = summary;
    if (!entry->legacy && !*entry->origin)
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
    struct ce_gc_item *item = &survey->plan.items.items[index];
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
 * new locations: cudaenv 0.1 would not read them, and a copy's pack may have no table. */
static void find_fixed_packs(struct ce_gc_survey *survey)
{
    CE_EACH (item, &survey->plan.items) {
        CE_EACH (frame, &item->frames) {
            struct ce_gc_pack *pack = ce_gc_plan_pack(&survey->plan, frame->pack);
            if (!pack || pack->fixed)
                continue;
            pack->fixed = !item->locations_name || pack->pack.size != frame->pack->size;
            if (!item->locations_name && !survey->cache->remote)
                count_without_holes(survey->cache, pack);
        }
    }
}

bool ce_gc_survey_read_entries(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct reading reading = {.survey = survey};
    /* A bundle's size is all that it needs, and reading one would count as a use. */
    if (survey->cache->bundled)
        return true;
    CE_EACH (object, &survey->locations)
        ce_map_add(&reading.locations, object->name, object);
    bool ok = ce_parallel(ce_cache_workers(survey->cache), survey->plan.items.count, read_entry,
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
    ce_gc_plan_free(&survey->plan);
    ce_marks_free(&survey->marks);
    ce_remote_index_free(&survey->index);
}
