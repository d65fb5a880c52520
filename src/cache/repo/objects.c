#include "objects.h"

#include "cache/format/v1.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"
#include "packs.h"

#define HEADER_READERS 16

/* The result is safe in an address, and distinct on a file system that ignores case. */
const char *ce_entry_full_name(struct ce_arena *arena, const char *key)
{
    struct ce_buf name = {0};
    ce_buf_add(&name, CE_ENTRY_PREFIX);
    for (const char *c = key; *c; c++) {
        if ((*c >= 'a' && *c <= 'z') || strchr("0123456789-.", *c))
            ce_buf_add_char(&name, *c);
        else
            ce_buf_format(&name, "_%02x", (unsigned char)*c);
    }
    return ce_buf_finish(&name, arena);
}

static const char *start_of_name(struct ce_arena *arena, const char *key)
{
    return ce_format(arena, "%.*s", CE_NAME_PREFIX_LIMIT, ce_entry_full_name(arena, key));
}

const char *ce_entry_name(struct ce_arena *arena, const char *key)
{
    return ce_format(arena, "%s__%s", start_of_name(arena, key), ce_text_digest(arena, key, 32));
}

const char *ce_entry_key_in_name(struct ce_arena *arena, const char *name)
{
    const char *start = name + strlen(CE_ENTRY_PREFIX), *end = strstr(start, "__");
    const char *escaped = ce_copy_bytes(arena, start, end ? (size_t)(end - start) : strlen(start));
    return ce_percent_decode(arena, ce_replace(arena, escaped, "_", "%"));
}

/* Without a prefix, one listing serves both versions. */
static bool list_folder(struct ce_storage *storage, struct ce_arena *arena, const char *folder,
                        const char *prefix, struct ce_objects *objects, struct ce_error *err)
{
    const char *start = *prefix ? start_of_name(arena, prefix) : "";
    return storage->list(storage, folder, start, objects, err) &&
           (!*start || storage->list(storage, folder, ce_v1_name(arena, start), objects, err));
}

/* The caller frees the map. */
static struct ce_map by_name(const struct ce_objects *objects)
{
    struct ce_map map = {0};
    CE_EACH (object, objects)
        ce_map_add(&map, object->name, object);
    return map;
}

bool ce_entries_list(struct ce_cache *cache, const char *prefix, struct ce_objects *objects,
                     struct ce_error *err)
{
    struct ce_objects all = {0};
    *objects = (struct ce_objects){0};
    if (!list_folder(cache->storage, cache->arena, CE_ENTRIES, prefix, &all, err) ||
        (cache->fallback &&
         !list_folder(cache->fallback, cache->arena, CE_ENTRIES, prefix, &all, err)))
        return false;
    struct ce_map listed = by_name(&all);
    CE_EACH (object, &all)
        if (!ce_is_v1_name(object->name) ||
            !ce_map_get(&listed, ce_v2_name(cache->arena, object->name)))
            CE_PUSH(cache->arena, objects, *object);
    ce_map_free(&listed);
    return true;
}

static int64_t time_of(const struct ce_map *objects, const char *name)
{
    const struct ce_object *object = ce_map_get(objects, name);
    return object ? object->modified : INT64_MIN;
}

/* A use is noted under the current name, whatever the version of the entry. */
bool ce_entries_last_uses(struct ce_cache *cache, const char *prefix,
                          const struct ce_objects *objects, int64_t **used, struct ce_error *err)
{
    struct ce_objects uses = {0};
    if (!list_folder(cache->storage, cache->arena, CE_USES, prefix, &uses, err))
        return false;
    struct ce_map noted = by_name(&uses);
    *used = CE_NEW(cache->arena, int64_t, objects->count);
    for (size_t i = 0; i < objects->count; i++) {
        const struct ce_object *object = &objects->items[i];
        int64_t use = time_of(&noted, object->name);
        if (ce_is_v1_name(object->name))
            use = CE_MAX(use, time_of(&noted, ce_v2_name(cache->arena, object->name)));
        (*used)[i] = CE_MAX(use, object->modified);
    }
    ce_map_free(&noted);
    return true;
}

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
    return ce_equal(ce_v2_name(arena, name), ce_entry_name(arena, info->key)) ||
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
        (ce_is_v1_name(object->name) ? ce_v1_entry_decode_header
                                     : ce_entry_decode_header)(cache->arena, &bytes, &info, err) &&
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
    bool ok =
        ce_cache_read(cache, CE_ENTRIES, name, 0, CE_WHOLE, &bytes, err) &&
        (ce_is_v1_name(name) ? ce_v1_entry_decode : ce_entry_decode)(arena, &bytes, entry, err) &&
        check_name(arena, name, &entry->info, err);
    ce_buf_free(&bytes);
    return ok;
}

bool ce_entry_read_key(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                       struct ce_entry *entry, struct ce_error *err)
{
    const char *name = ce_entry_name(arena, key);
    return ce_entry_read_object(cache, arena, name, entry, err) ||
           (err->kind == CE_NOT_FOUND &&
            ce_entry_read_object(cache, arena, ce_v1_name(arena, name), entry, err));
}

void ce_entry_read_v1_ahead(struct ce_cache *cache, const char *key)
{
    const char *name = ce_v1_name(cache->arena, ce_entry_name(cache->arena, key));
    ce_cache_read_ahead(cache, CE_ENTRIES, name, 0, CE_WHOLE);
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
        .name = ce_object_name(arena, CE_ENTRIES, ce_entry_name(arena, entry->info.key)),
        .bytes = bytes->data,
        .size = bytes->size,
        .commits = true,
        .modified = entry->info.created,
        .references = references,
        .full_name = ce_entry_full_name(arena, entry->info.key),
    };
}

bool ce_entry_delete(struct ce_cache *cache, const char *name, struct ce_error *err)
{
    struct ce_storage *storage = cache->storage;
    return storage->remove(storage, ce_object_name(cache->arena, CE_ENTRIES, name), err) &&
           storage->remove(storage, ce_object_name(cache->arena, CE_USES, name), err);
}

static bool delete_if_present(struct ce_cache *cache, const char *name, bool *removed,
                              struct ce_error *err)
{
    struct ce_buf first_byte = {0};
    const char *object = ce_object_name(cache->arena, CE_ENTRIES, name);
    bool read = cache->storage->read(cache->storage, object, 0, 1, &first_byte, err);
    ce_buf_free(&first_byte);
    if (!read && err->kind != CE_INTEGRITY && err->kind != CE_UNSUPPORTED)
        return err->kind == CE_NOT_FOUND;
    *removed = true;
    return ce_entry_delete(cache, name, err);
}

/* An object of version 1 always goes before the one that hides it, so that it never comes back. */
bool ce_entry_remove(struct ce_cache *cache, const char *key, bool *removed, struct ce_error *err)
{
    const char *name = ce_entry_name(cache->arena, key);
    bool old = false, current = false;
    bool ok = delete_if_present(cache, ce_v1_name(cache->arena, name), &old, err) &&
              delete_if_present(cache, name, &current, err) &&
              (!old || cache->storage->remove(cache->storage,
                                              ce_object_name(cache->arena, CE_USES, name), err));
    *removed |= old || current;
    return ok;
}

bool ce_entries_remove(struct ce_cache *cache, const struct ce_strings *names, struct ce_error *err)
{
    struct ce_arena *arena = cache->arena;
    struct ce_objects old = {0};
    struct ce_strings first = {0}, rest = {0};
    if (names->count && !ce_cache_list_objects(cache, CE_ENTRIES, CE_V1_ENTRY_PREFIX, &old, err))
        return false;
    struct ce_map listed = by_name(&old);
    CE_EACH (name, names) {
        const char *old_name = ce_v1_name(arena, *name);
        if (ce_map_get(&listed, old_name)) {
            CE_PUSH(arena, &first, ce_object_name(arena, CE_ENTRIES, old_name));
            CE_PUSH(arena, &rest, ce_object_name(arena, CE_USES, old_name));
        }
        if (!ce_is_v1_name(*name))
            CE_PUSH(arena, &rest, ce_object_name(arena, CE_ENTRIES, *name));
        CE_PUSH(arena, &rest, ce_object_name(arena, CE_USES, ce_v2_name(arena, *name)));
    }
    ce_map_free(&listed);
    return ce_storage_remove_many(cache->storage, &first, err) &&
           ce_storage_remove_many(cache->storage, &rest, err);
}

void ce_entry_remove_hidden(struct ce_cache *cache, const char *key)
{
    struct ce_error ignored;
    if (!cache->storage->restricts_removal)
        ce_entry_delete(cache, ce_v1_name(cache->arena, ce_entry_name(cache->arena, key)),
                        &ignored);
}
