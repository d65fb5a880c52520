#include "bases.h"

#include "cache/repo/index.h"
#include "cudaenv/core/text.h"

#define NAME_PREFIX "base-"
#define MAGIC "cudaenvK"
#define FORMAT 1
#define KEY_COUNT_LIMIT 128
#define OBJECT_LIMIT (128 * CE_KIB)

static const char *name_of(struct ce_arena *arena, const struct ce_entry *entry)
{
    const char *paths = ce_join(arena, &entry->patterns, "\n");
    struct ce_digest digest = ce_sha256_of(paths, strlen(paths));
    return ce_format(arena, NAME_PREFIX "%.32s", ce_digest_hex(&digest).text);
}

bool ce_is_bases_object(const char *name)
{
    return ce_after(name, NAME_PREFIX);
}

void ce_base_remember(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_buf key = {0};
    ce_buf_add(&key, entry->info.key);
    ce_index_begin(cache->index, true);
    ce_index_store(cache->index, name_of(cache->arena, entry), &key);
    ce_index_end(cache->index);
    ce_buf_free(&key);
}

static bool read_shared(struct ce_cache *cache, const char *name, struct ce_strings *keys,
                        struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_cache_read(cache, CE_INDEX, name, 0, OBJECT_LIMIT, &bytes, err);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    ce_take_magic(&cursor, MAGIC, FORMAT);
    for (uint64_t count = ce_take_number(&cursor, KEY_COUNT_LIMIT); count--;) {
        const char *key = ce_take_text(&cursor, cache->arena, CE_KEY_LIMIT);
        if (ce_entry_key_is_valid(key))
            CE_PUSH(cache->arena, keys, key);
    }
    ce_buf_free(&bytes);
    return ok || err->kind == CE_NOT_FOUND;
}

/* Keys of one line of saves start with the same fields, and end in a hash or a commit. Only whole
 * fields count, since two hashes may start alike by chance. */
static size_t common_fields(const char *a, const char *b)
{
    size_t fields = 0, i = 0;
    for (; a[i] && a[i] == b[i]; i++)
        fields += strchr("-_/.:+ ", a[i]) != NULL;
    return fields + (a[i] == b[i]);
}

/* The sort is stable, so among equals the machine's own comes first, and then the newest. */
static void rank(struct ce_strings *keys, const char *wanted)
{
    for (size_t i = 1; i < keys->count; i++) {
        const char *key = keys->items[i];
        size_t at = i, fields = common_fields(key, wanted);
        for (; at && common_fields(keys->items[at - 1], wanted) < fields; at--)
            keys->items[at] = keys->items[at - 1];
        keys->items[at] = key;
    }
}

bool ce_bases_find(struct ce_cache *cache, const struct ce_entry *entry, struct ce_strings *keys,
                   struct ce_error *err)
{
    const char *name = name_of(cache->arena, entry);
    struct ce_buf note = {0};
    struct ce_strings shared = {0};
    *keys = (struct ce_strings){0};
    ce_index_begin(cache->index, false);
    ce_index_load(cache->index, name, &note);
    ce_index_end(cache->index);
    const char *own = ce_buf_finish(&note, cache->arena);
    if (ce_entry_key_is_valid(own))
        CE_PUSH(cache->arena, keys, own);
    if (!cache->bundled && !read_shared(cache, name, &shared, err))
        return false;
    CE_EACH (key, &shared)
        ce_strings_add_once(cache->arena, keys, *key);
    rank(keys, entry->info.key);
    return true;
}

/* The list is read again, since the save may have taken minutes. Two saves that still meet here
 * lose one key, which its next save brings back. */
void ce_bases_publish(struct ce_cache *cache, const struct ce_entry *entry, const char *superseded)
{
    const char *name = name_of(cache->arena, entry);
    struct ce_strings before = {0}, keys = {0};
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool ok = read_shared(cache, name, &before, &err);
    CE_PUSH(cache->arena, &keys, entry->info.key);
    CE_EACH (key, &before)
        if (keys.count < KEY_COUNT_LIMIT && !(superseded && ce_equal(*key, superseded)))
            ce_strings_add_once(cache->arena, &keys, *key);
    ce_put_magic(&bytes, MAGIC, FORMAT);
    ce_put_number(&bytes, keys.count);
    CE_EACH (key, &keys)
        ce_put_text(&bytes, *key);
    ce_put_checksum(&bytes);
    struct ce_upload upload = {.name = ce_object_name(cache->arena, CE_INDEX, name),
                               .bytes = bytes.data,
                               .size = bytes.size,
                               .unlisted = true};
    if (!ok || !ce_cache_write(cache, &upload, &err))
        ce_log(cache->context, CE_DETAIL, "The entry is not noted as a base: %s", err.message);
    ce_buf_free(&bytes);
}
