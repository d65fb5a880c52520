#include "cudaenv/cache/save.h"
#include "cache/repo/entries.h"
#include "cache/repo/local_copy.h"
#include "cache/tree/inputs.h"
#include "cache/tree/walk.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"
#include "ingest.h"

#include <inttypes.h>

/* How often a save starts over because a gc on another machine took a pack from under it. */
#define ROUNDS 3

struct save {
    struct ce_cache *cache;
    const struct ce_save_request *request;
    struct ce_save_result *result;
    struct ce_patterns patterns;
    struct ce_inventory inventory;
    struct ce_entry entry;
    struct ce_buf encoded;
    bool replacing;
};

/* Sets `whole` when the key has an entry that would restore. */
static bool check_existing(struct save *save, bool *whole, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_entry existing;
    const char *key = save->request->key;
    bool loaded = ce_entry_load(save->cache, &arena, key, &existing, err);
    bool ok = loaded ? ce_inventory_has(&save->inventory, &existing, whole, err)
                     : err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY;
    save->replacing = ok && !*whole && (loaded || err->kind == CE_INTEGRITY);
    if (save->replacing)
        ce_log(save->cache->context, CE_NOTICE, "the entry %s is damaged; saving it again", key);
    if (loaded)
        save->result->entry = existing.info;
    save->result->entry.key = key;
    ce_arena_free(&arena);
    return ok;
}

static void warn_of_surprises(const struct save *save)
{
    const struct ce_context *context = save->cache->context;
    CE_EACH (pattern, &save->patterns)
        if (!pattern->matched)
            ce_log(context, CE_NOTICE, "'%s' matches nothing", pattern->text);
    CE_EACH (node, &save->entry.tree) {
        if (node->target && !save->request->where.outside_links &&
            !ce_patterns_hold_link(&save->patterns, node->path, node->target)) {
            ce_log(context, CE_NOTICE,
                   "%s links to %s, outside the paths; restoring this entry will need "
                   "--allow-outside-links",
                   node->path, node->target);
            return;
        }
    }
}

static bool find_files(struct save *save, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    struct ce_walk walk = {
        .patterns = &save->patterns, .avoided = cache->root, .join_hard_links = true};
    if (!ce_walk_patterns(cache->context, &walk, &save->entry.tree, err))
        return false;
    CE_EACH (pattern, &save->patterns)
        CE_PUSH(cache->arena, &save->entry.patterns, pattern->text);
    if (!save->entry.tree.count)
        return ce_fail(err, CE_FAILED, "nothing matches %s",
                       ce_join(cache->arena, &save->entry.patterns, ", "));
    save->entry.folder = save->request->where.inputs.count ? save->patterns.current : "";
    ce_windows_recall_metadata(cache, &save->entry.tree);
    warn_of_surprises(save);
    return ce_inputs_record(cache, &save->request->where.inputs, &save->patterns,
                            &save->entry.inputs, err);
}

static bool store_files(struct save *save, struct ce_packs *fresh, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    struct ce_stat_cache stamps;
    struct ce_ingested ingested;
    if (!ce_inventory_index(&save->inventory, NULL, err))
        return false;
    ce_stat_cache_open(cache->index,
                       ce_stat_cache_scope(cache->arena, "outputs", &save->entry.tree), &stamps);
    bool ok = ce_ingest(&save->inventory, &save->entry.tree, &stamps, save->request->level,
                        &ingested, err);
    ce_stat_cache_close(&stamps, ok && !save->request->where.no_local_copy);
    ce_inventory_note_sound(&save->inventory);
    save->entry.frames = ingested.frames;
    save->result->bytes_read += ingested.bytes_read;
    *fresh = ingested.fresh;
    CE_EACH (pack, fresh)
        save->result->bytes_added += (*pack)->size;
    return ok;
}

static bool publish(struct save *save, struct ce_error *err)
{
    save->entry.info = (struct ce_entry_info){.key = save->request->key, .created = ce_os_now()};
    save->entry.info.used = save->entry.info.created;
    ce_buf_truncate(&save->encoded, 0);
    ce_entry_encode(save->cache->arena, &save->entry, &save->encoded);
    save->result->saved =
        ce_os_check_interrupt(err) &&
        ce_entry_write(save->cache, &save->entry.info, &save->encoded, !save->replacing, err);
    save->result->entry = save->entry.info;
    save->result->bytes_added += save->result->saved ? save->encoded.size : 0;
    return save->result->saved || err->kind == CE_EXISTS;
}

static bool uses_only(const struct ce_entry *entry, const struct ce_packs *packs)
{
    size_t used = 0;
    CE_EACH (pack, &entry->packs)
        CE_EACH (other, packs)
            used += *pack == *other;
    return used == entry->packs.count;
}

/* A gc marks packs, then reads the entries, then deletes. We write the entry, then look for marks.
 * So either it sees our entry, or we see its mark. */
static bool confirm(struct save *save, const struct ce_packs *fresh, bool *safe,
                    struct ce_error *err)
{
    ce_inventory_free(&save->inventory);
    if (!ce_inventory_take(save->cache, &save->inventory, err) ||
        !ce_inventory_index(&save->inventory, fresh, err))
        return false;
    *safe = true;
    CE_EACH (pack, &save->entry.packs) {
        const struct ce_listed_pack *stocked = ce_inventory_find(&save->inventory, &(*pack)->name);
        *safe &= !save->result->saved || save->cache->bundled || (stocked && !stocked->doomed);
    }
    if (*safe && save->result->saved)
        ce_local_keep_entry(save->cache, &save->entry, &save->encoded,
                            uses_only(&save->entry, fresh));
    return true;
}

static bool save_entry(struct save *save, struct ce_error *err)
{
    bool whole = false, safe = false;
    save->replacing = save->request->replace;
    if (!ce_inventory_take(save->cache, &save->inventory, err) ||
        (!save->replacing && !check_existing(save, &whole, err)))
        return false;
    if (whole)
        return true;
    if (!find_files(save, err))
        return false;
    struct ce_storage *storage = save->cache->storage;
    const char *name = ce_entry_name(save->cache->arena, save->request->key);
    if (storage->reserve && !storage->reserve(storage, name, !save->replacing, err))
        return err->kind == CE_EXISTS;
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct ce_packs fresh;
        if (!store_files(save, &fresh, err) || !publish(save, err) ||
            !confirm(save, &fresh, &safe, err))
            return false;
        if (safe)
            return true;
        ce_log(save->cache->context, CE_STATUS,
               "A gc is removing packs that this entry would use; storing their chunks again");
        save->replacing = true;
    }
    return ce_entry_delete(save->cache, name, err) &&
           ce_fail(err, CE_FAILED, "its packs keep being removed");
}

bool ce_cache_save(struct ce_cache *cache, const struct ce_save_request *request,
                   struct ce_save_result *result, struct ce_error *err)
{
    cache = ce_cache_view(cache, &request->where);
    struct save save = {.cache = cache, .request = request, .result = result};
    struct ce_lock lock = {0};
    *result = (struct ce_save_result){0};
    bool ok = ce_cache_check_writable(cache, err) &&
              ce_patterns_parse(cache->arena, request->where.folder, &request->where.paths,
                                &save.patterns, err) &&
              ce_cache_enter(cache, false, &lock, err) && save_entry(&save, err);
    ce_lock_release(&lock);
    if (ok && result->saved)
        ce_cache_keep_within_limit(cache, request->key);
    ce_inventory_free(&save.inventory);
    ce_buf_free(&save.encoded);
    return ok || (err->kind != CE_INTERRUPTED && ce_wrap(err, "cannot save %s", request->key));
}
