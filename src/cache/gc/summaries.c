#include "summaries.h"

/* Returns false if a pack of some entry is missing. */
static bool mark_needed_packs(struct ce_gc_plan *plan)
{
    uint64_t *names = CE_NEW(plan->arena, uint64_t, plan->packs.count);
    struct ce_map packs = {0};
    bool complete = true;
    for (size_t i = 0; i < plan->packs.count; i++) {
        names[i] = ce_short_digest(&plan->packs.items[i]->pack.name);
        ce_map_insert(&packs, &names[i], sizeof names[i], plan->packs.items[i]);
    }
    CE_EACH (item, &plan->items) {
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
 * have left a pack mostly dead. */
static bool apply_index(struct ce_gc_survey *survey)
{
    size_t found = 0;
    CE_EACH (item, &survey->plan.items) {
        if (!item->is_result)
            item->summary = ce_remote_index_find(&survey->index, &item->object);
        found += item->summary != NULL;
    }
    return found == survey->index.content.entries.count;
}

static bool has_nothing_to_do(struct ce_gc_survey *survey, uint64_t limit)
{
    struct ce_gc_plan *plan = &survey->plan;
    uint64_t total = 0;
    bool idle = mark_needed_packs(plan);
    CE_EACH (item, &plan->items) {
        idle &= item->verdict != CE_GC_EVICT;
        if (item->verdict == CE_GC_OPEN) {
            item->verdict = CE_GC_KEEP;
            total += item->cost;
        }
    }
    CE_EACH (each, &plan->packs) {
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
    CE_EACH (item, &survey->plan.items) {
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
            ce_gc_plan_pack(&survey->plan, &(struct ce_pack){.name = sample->name});
        if (pack && !pack->deleted && !pack->retired)
            CE_PUSH(arena, &content.packs, *sample);
    }
    differs |=
        content.entries.count != old->entries.count || content.packs.count != old->packs.count;
    return !differs || ce_remote_index_replace(survey->cache, &survey->index, &content, err);
}
