#include "objects.h"

#include "cache/repo/packs.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

#define HEADER_READERS 16

bool ce_entry_is_unreadable(const struct ce_error *err)
{
    return err->kind == CE_NOT_FOUND || err->kind == CE_INTEGRITY || err->kind == CE_UNSUPPORTED;
}

int ce_entry_compare_newest_first(const void *a, const void *b)
{
    const struct ce_entry_info *left = a, *right = b;
    return (left->created < right->created) - (left->created > right->created);
}

static bool check_name(struct ce_arena *arena, const char *name, const struct ce_entry_info *info,
                       struct ce_error *err)
{
    return ce_equal(name, ce_entry_name(arena, info->key, ce_entry_name_is_legacy(name))) ||
           ce_fail(err, CE_INTEGRITY, "it holds the entry of another key");
}

struct headers {
    struct ce_cache *cache;
    const struct ce_object *objects;
    struct ce_entry_info *infos;
};

static bool read_header(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct headers *headers = user;
    struct ce_cache *cache = headers->cache;
    const struct ce_object *object = &headers->objects[index];
    struct ce_entry_info info;
    struct ce_buf bytes = {0};
    bool ok =
        ce_cache_read(cache, CE_ENTRIES, object->name, 0, CE_ENTRY_HEADER_LIMIT, &bytes, err) &&
        ce_entry_decode_header(cache->arena, &bytes, &info, err) &&
        check_name(cache->arena, object->name, &info, err);
    ce_buf_free(&bytes);
    if (!ok && !ce_entry_is_unreadable(err))
        return false;
    if (ok)
        headers->infos[index] = info;
    else if (err->kind != CE_NOT_FOUND)
        headers->infos[index] =
            (struct ce_entry_info){.key = ce_entry_key_in_name(cache->arena, object->name),
                                   .created = object->modified,
                                   .problem = ce_copy(cache->arena, err->message)};
    return true;
}

bool ce_entry_read_headers(struct ce_cache *cache, const struct ce_object *objects, size_t count,
                           struct ce_entry_info **infos, struct ce_error *err)
{
    struct headers headers = {cache, objects, CE_NEW(cache->arena, struct ce_entry_info, count)};
    *infos = headers.infos;
    return ce_parallel(cache->remote ? HEADER_READERS : 1, count, read_header, &headers, err);
}

bool ce_entry_read_object(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                          struct ce_entry *entry, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_cache_read(cache, CE_ENTRIES, name, 0, CE_WHOLE, &bytes, err) &&
              ce_entry_decode(arena, &bytes, entry, err) &&
              check_name(arena, name, &entry->info, err) &&
              (entry->legacy == ce_entry_name_is_legacy(name) ||
               ce_fail(err, CE_INTEGRITY, "it has the name of another version's entry"));
    ce_buf_free(&bytes);
    return ok;
}

bool ce_entry_read_key(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                       struct ce_entry *entry, struct ce_error *err)
{
    const char *legacy_name = ce_entry_name(arena, key, true);
    if (!ce_entry_read_object(cache, arena, ce_entry_name(arena, key, false), entry, err))
        return err->kind == CE_NOT_FOUND &&
               ce_entry_read_object(cache, arena, legacy_name, entry, err);
    /* A storage of bundles limits its requests, so there the rare newer entry of 0.1 is not sought.
     * And 0.1 cannot sign, so its entry must not hide one that may be trusted. */
    if (cache->bundled || cache->trust.keys.count)
        return true;
    struct ce_entry legacy;
    if (!ce_entry_read_object(cache, arena, legacy_name, &legacy, err))
        return ce_entry_is_unreadable(err);
    if (legacy.info.created > entry->info.created)
        *entry = legacy;
    return true;
}

const char *ce_entry_locations_name(struct ce_arena *arena, const struct ce_entry *entry)
{
    struct ce_digest id = ce_entry_id(entry);
    return ce_format(arena, "%.32s", ce_digest_hex(&id).text);
}

/* Damaged locations count as absent, since the old packs may still be there. */
bool ce_entry_follow_repacks(struct ce_cache *cache, struct ce_arena *arena, struct ce_entry *entry,
                             struct ce_error *err)
{
    struct ce_buf bytes = {0};
    if (entry->legacy || cache->bundled)
        return true;
    bool found = ce_cache_read(cache, CE_LOCATIONS, ce_entry_locations_name(arena, entry), 0,
                               CE_WHOLE, &bytes, err);
    if (found)
        ce_locations_decode(arena, &bytes, &entry->frames, &entry->spans);
    ce_buf_free(&bytes);
    return found || ce_entry_is_unreadable(err);
}

struct ce_upload ce_entry_upload(struct ce_arena *arena, const struct ce_entry *entry,
                                 const struct ce_buf *bytes)
{
    struct ce_strings *references = CE_NEW(arena, struct ce_strings, 1);
    struct ce_packs packs = ce_packs_of(arena, &entry->frames);
    CE_EACH (pack, &packs)
        CE_PUSH(arena, references, ce_pack_object(arena, *pack));
    return (struct ce_upload){
        .name = ce_object_name(arena, CE_ENTRIES, ce_entry_name(arena, entry->info.key, false)),
        .bytes = bytes->data,
        .size = bytes->size,
        .commits = true,
        .modified = entry->info.created,
        .references = references,
        .full_name = ce_entry_full_name(arena, entry->info.key, false),
    };
}

bool ce_entry_delete(struct ce_cache *cache, const char *name, struct ce_error *err)
{
    struct ce_storage *storage = cache->storage;
    return storage->remove(storage, ce_object_name(cache->arena, CE_ENTRIES, name), err) &&
           storage->remove(storage, ce_object_name(cache->arena, CE_USES, name), err);
}
