#include "scope.h"

#include "cudaenv/cache/key.h"
#include "cudaenv/core/text.h"

#define SCOPE_DIGITS 12
/* This much of a long key is kept, which leaves room for the scope and the digest. */
#define KEPT_BYTES 460

const char *ce_scope_of(struct ce_arena *arena, const struct ce_patterns *patterns)
{
    struct ce_strings texts = {0};
    bool order_counts = false;
    CE_EACH (pattern, patterns) {
        CE_PUSH(arena, &texts, pattern->text);
        order_counts |= pattern->excludes;
    }
    if (!order_counts)
        ce_strings_sort(&texts);
    const char *lines = ce_join(arena, &texts, "\n");
    struct ce_digest digest = ce_sha256_of(lines, strlen(lines));
    return ce_format(arena, CE_SCOPE_START "%.*s.", SCOPE_DIGITS, ce_digest_hex(&digest).text);
}

bool ce_scope_fits(struct ce_arena *arena, const char *scope, const struct ce_cache_paths *where,
                   const struct ce_entry *entry)
{
    struct ce_patterns saved;
    struct ce_error ignored;
    return ce_patterns_parse_for(arena, where, &entry->patterns, &saved, &ignored) &&
           ce_equal(ce_scope_of(arena, &saved), scope);
}

/* The cut does not split a UTF-8 character. */
const char *ce_scoped_prefix(struct ce_arena *arena, const char *scope, const char *prefix)
{
    size_t size = CE_MIN(strlen(prefix), KEPT_BYTES);
    while (size && (prefix[size] & 0xC0) == 0x80)
        size--;
    return ce_format(arena, "%s%.*s", scope, (int)size, prefix);
}

const char *ce_scoped_key(struct ce_arena *arena, const char *scope, const char *key)
{
    if (strlen(scope) + strlen(key) <= CE_KEY_LIMIT)
        return ce_format(arena, "%s%s", scope, key);
    struct ce_digest digest = ce_sha256_of(key, strlen(key));
    return ce_format(arena, "%s.%.32s", ce_scoped_prefix(arena, scope, key),
                     ce_digest_hex(&digest).text);
}

const char *ce_variants_prefix(struct ce_arena *arena, const char *stored)
{
    if (strlen(stored) + 1 + CE_VARIANT_DIGITS <= CE_KEY_LIMIT)
        return ce_format(arena, "%s~", stored);
    const char *rest = ce_after_scope(stored) ? ce_after_scope(stored) : stored;
    const char *scope = ce_copy_bytes(arena, stored, (size_t)(rest - stored));
    struct ce_digest digest = ce_sha256_of(stored, strlen(stored));
    return ce_format(arena, "%s.%.12s~", ce_scoped_prefix(arena, scope, rest),
                     ce_digest_hex(&digest).text);
}

bool ce_is_variant_of(struct ce_arena *arena, const char *variant, const char *stored)
{
    const char *digits = ce_after(variant, ce_variants_prefix(arena, stored));
    return digits && strspn(digits, "0123456789abcdef") == CE_VARIANT_DIGITS &&
           !digits[CE_VARIANT_DIGITS];
}

const char *ce_after_scope(const char *stored)
{
    const char *digits = ce_after(stored, CE_SCOPE_START);
    if (!digits || strspn(digits, "0123456789abcdef") != SCOPE_DIGITS)
        return NULL;
    return ce_after(digits + SCOPE_DIGITS, ".");
}

bool ce_key_for_paths(struct ce_arena *arena, const struct ce_cache_paths *where, const char *key,
                      const char **stored, struct ce_error *err)
{
    struct ce_patterns patterns;
    *stored = key;
    if (!where->match_paths)
        return true;
    if (!ce_patterns_parse_for(arena, where, &where->paths, &patterns, err))
        return false;
    *stored = ce_scoped_key(arena, ce_scope_of(arena, &patterns), key);
    return true;
}

bool ce_key_set_paths(struct ce_arena *arena, const struct ce_cache_paths *where,
                      struct ce_key *key, struct ce_error *err)
{
    struct ce_patterns patterns;
    if (!ce_patterns_parse_for(arena, where, &where->paths, &patterns, err))
        return false;
    key->paths = ce_scope_of(arena, &patterns);
    return true;
}
