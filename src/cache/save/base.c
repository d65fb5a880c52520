#include "base.h"

#include "cache/repo/entries.h"
#include "cache/repo/entry/objects.h"
#include "cache/repo/hints/bases.h"

/* How many of the possible bases a save tries to load, since some may have been evicted. */
#define BASE_ATTEMPTS 2
/* A bundled entry is lost with its base, and a small upload is not worth that risk. */
#define LEAST_BUNDLED_BASE (2 * CE_MIB)

static bool is_fit_for_base(const struct ce_cache *cache, const struct ce_entry *entry)
{
    return !ce_entry_refusal(cache, entry) &&
           (!cache->bundled || entry->info.stored >= LEAST_BUNDLED_BASE);
}

bool ce_base_load(struct ce_cache *cache, const struct ce_entry *entry,
                  const struct ce_entry **found, struct ce_error *err)
{
    struct ce_entry *base = CE_NEW(cache->arena, struct ce_entry, 1);
    struct ce_strings keys;
    *found = NULL;
    if (!ce_bases_find(cache, entry, &keys, err))
        return false;
    for (size_t i = 0; !*found && i < keys.count && i < BASE_ATTEMPTS; i++) {
        const char *name = ce_entry_name(cache->arena, keys.items[i], false);
        bool read = ce_entry_read_object(cache, cache->arena, name, base, err);
        if (read && !is_fit_for_base(cache, base))
            continue;
        if (read && ce_entry_complete(cache, cache->arena, base, err))
            *found = base;
        else if (!ce_entry_is_unreadable(err))
            return false;
    }
    if (*found)
        ce_log(cache->context, CE_DETAIL, "Building on the entry %s", base->info.key);
    return true;
}
