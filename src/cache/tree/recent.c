#include "recent.h"

#include "cache/repo/index.h"
#include "cache/repo/repo.h"
#include "cudaenv/core/text.h"
#include "stat_cache.h"

static const char *note_name(struct ce_arena *arena)
{
    struct ce_error ignored;
    const char *folder;
    return ce_format(arena, "recent\n%s",
                     ce_os_current_folder(arena, &folder, &ignored) ? folder : "");
}

/* The note has one key on each line, the latest first. */
struct ce_strings ce_recent_keys(struct ce_cache *cache)
{
    struct ce_buf bytes = {0};
    ce_index_begin(ce_cache_notes(cache), false);
    ce_index_load(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    ce_index_end(ce_cache_notes(cache));
    struct ce_strings keys = ce_words(cache->arena, ce_buf_finish(&bytes, cache->arena), "\n");
    keys.count = CE_MIN(keys.count, CE_RECENT_LIMIT);
    return keys;
}

void ce_recent_note(struct ce_cache *cache, const char *stored_key)
{
    struct ce_strings keys = ce_recent_keys(cache);
    struct ce_buf bytes = {0};
    if (keys.count && ce_equal(keys.items[0], stored_key))
        return;
    ce_buf_add(&bytes, stored_key);
    CE_EACH (key, &keys)
        if (!ce_equal(*key, stored_key))
            ce_buf_add(&bytes, ce_format(cache->arena, "\n%s", *key));
    ce_index_begin(ce_cache_notes(cache), true);
    ce_index_store(ce_cache_notes(cache), note_name(cache->arena), &bytes);
    ce_index_end(ce_cache_notes(cache));
    ce_buf_free(&bytes);
}
