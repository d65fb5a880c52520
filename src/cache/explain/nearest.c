/* GitHub's cache cannot be listed without a token, and other remotes may be large. So the search
 * asks for the newest entries of a few prefixes of the key, as a restore would. */
#include "nearest.h"

#include "cache/key/scope.h"
#include "cache/repo/candidates.h"
#include "cudaenv/core/text.h"

#define SEPARATORS "-_/;:=, "
/* Of the prefixes that end with a word, this many of the shortest and of the longest are tried. */
#define PREFIXES_PER_END 4
#define ENTRIES_PER_PREFIX 20

struct best {
    const char *key;
    int64_t created;
    int64_t score;
};

/* A word in common counts for more than a word that only the other key has counts against. */
static int64_t likeness(const char *key, const char *other)
{
    struct ce_arena arena = {0};
    struct ce_strings ours = ce_words(&arena, key, SEPARATORS);
    struct ce_strings theirs = ce_words(&arena, other, SEPARATORS);
    int64_t common = 0;
    CE_EACH (word, &ours)
        common += ce_strings_has(&theirs, *word);
    int64_t score = common ? common * CE_KEY_LIMIT * 2 - (int64_t)theirs.count : 0;
    ce_arena_free(&arena);
    return score;
}

static struct ce_strings prefixes_of(struct ce_arena *arena, const char *scope, const char *key)
{
    struct ce_strings all = {0}, chosen = {0};
    for (const char *at = key; (at = strpbrk(at, SEPARATORS)); at++)
        CE_PUSH(arena, &all, ce_copy_bytes(arena, key, (size_t)(at + 1 - key)));
    for (size_t i = 0; i < all.count; i++)
        if (i < PREFIXES_PER_END || i + PREFIXES_PER_END >= all.count)
            ce_strings_add_once(arena, &chosen, ce_scoped_prefix(arena, scope, all.items[i]));
    ce_strings_add_once(arena, &chosen, CE_SCOPE_START);
    ce_strings_add_once(arena, &chosen, "");
    return chosen;
}

static bool consider_prefix(struct ce_cache *cache, const char *prefix, const char *key,
                            int64_t before, struct best *best, struct ce_error *err)
{
    struct ce_candidates *candidates = ce_candidates_new(cache, prefix);
    for (unsigned i = 0; i < ENTRIES_PER_PREFIX; i++) {
        const struct ce_entry_info *info;
        if (!ce_candidates_next(candidates, &info, err))
            return false;
        if (!info)
            break;
        if (before && info->created >= before)
            continue;
        const char *unscoped = ce_after_scope(info->key);
        int64_t score = likeness(key, unscoped ? unscoped : info->key);
        if (score > best->score || (score && score == best->score && info->created > best->created))
            *best = (struct best){info->key, info->created, score};
    }
    return true;
}

bool ce_nearest_entry(struct ce_cache *cache, const char *scope, const char *key, int64_t before,
                      const char **stored_key, struct ce_error *err)
{
    struct ce_strings prefixes = prefixes_of(cache->arena, scope, key);
    struct best best = {0};
    CE_EACH (prefix, &prefixes)
        if (!consider_prefix(cache, *prefix, key, before, &best, err))
            return false;
    *stored_key = best.key;
    return true;
}
