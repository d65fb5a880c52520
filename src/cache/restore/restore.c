/* Chooses the entry that a restore takes. */
#include "cudaenv/cache/restore.h"

#include "apply.h"
#include "cache/repo/candidates.h"
#include "cache/repo/entries.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"

struct search {
    struct ce_cache *cache;
    const struct ce_restore_request *request;
    struct ce_path_rules rules;
    struct ce_strings tried;
    struct ce_restore_result *result;
};

static bool restore_entry(struct search *search, struct ce_entry *entry, struct ce_error *err)
{
    struct ce_cache *cache = search->cache;
    struct ce_target target;
    bool all_frames_local;
    if (search->request->lookup_only) {
        ce_entry_note_use(cache, entry);
        return ce_entry_check_packs(cache, entry, err);
    }
    if (!ce_restore_check_paths(cache->arena, &search->rules, entry, &target, err) ||
        !ce_windows_check_names(cache->arena, target.tree, target.places, err) ||
        !ce_restore_apply(cache, search->request, &search->rules, entry, &target, search->result,
                          &all_frames_local, err))
        return false;
    if (target.set_id_file)
        ce_log(cache->context, CE_NOTICE, "setuid and setgid bits are not restored, as on %s",
               target.set_id_file);
    if (search->request->where.inputs.count && *entry->folder &&
        !ce_equal(entry->folder, search->rules.allowed->current))
        ce_log(cache->context, CE_NOTICE,
               "it was saved in %s, and build files that name that folder would build from there",
               entry->folder);
    ce_entry_note_restore(cache, entry, all_frames_local);
    return true;
}

/* Leaves the result without a key when the entry is absent or damaged. */
static bool try_key(struct search *search, const char *key, struct ce_error *err)
{
    struct ce_cache *cache = search->cache;
    struct ce_entry entry;
    struct ce_lock lock = {0};
    CE_PUSH(cache->arena, &search->tried, key);
    bool loaded = ce_cache_enter(cache, false, &lock, err) &&
                  ce_entry_load(cache, cache->arena, key, &entry, err);
    bool ok = loaded && restore_entry(search, &entry, err);
    if (ok) {
        search->result->entry = entry.info;
        search->result->exact = ce_equal(key, search->request->key);
    }
    ce_lock_release(&lock);
    if (ok || (!loaded && err->kind == CE_NOT_FOUND))
        return true;
    if (err->kind != CE_INTEGRITY)
        return err->kind != CE_INTERRUPTED && ce_wrap(err, "cannot restore %s", key);
    *search->result = (struct ce_restore_result){0};
    ce_log(cache->context, CE_NOTICE,
           "the entry %s is damaged, and is passed over until a save replaces it: %s", key,
           err->message);
    return true;
}

static bool try_prefix(struct search *search, const char *prefix, struct ce_error *err)
{
    struct ce_candidates *candidates = ce_candidates_new(search->cache, prefix);
    while (!search->result->entry.key) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        if (!ce_strings_has(&search->tried, info->key) && !try_key(search, info->key, err))
            return false;
    }
    return true;
}

bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err)
{
    const struct ce_cache_paths *where = &request->where;
    struct ce_strings paths = where->paths.count ? where->paths : ce_words(cache->arena, ".", "");
    struct ce_patterns allowed;
    struct search search = {.cache = ce_cache_view(cache, where),
                            .request = request,
                            .rules = {.allowed = &allowed,
                                      .paths_given = where->paths.count,
                                      .outside_links = where->outside_links,
                                      .store = cache->root},
                            .result = result};
    *result = (struct ce_restore_result){0};
    bool ok = ce_patterns_parse_for(cache->arena, where, &paths, &allowed, err) &&
              try_key(&search, request->key, err);
    CE_EACH (prefix, &request->prefixes)
        ok = ok && try_prefix(&search, *prefix, err);
    if (ok && cache->remote && result->bytes_written)
        ce_cache_keep_within_limit(search.cache, NULL);
    return ok;
}
