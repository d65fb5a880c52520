#include "names.h"

#include "cudaenv/core/memory.h"
#include "cudaenv/core/text.h"

#define PREFIX "e-"
#define LEGACY_PREFIX "k-"

/* The result is safe in an address, and distinct on a file system that ignores case. */
const char *ce_entry_full_name(struct ce_arena *arena, const char *key, bool legacy)
{
    struct ce_buf name = {0};
    ce_buf_add(&name, legacy ? LEGACY_PREFIX : PREFIX);
    for (const char *c = key; *c; c++) {
        if ((*c >= 'a' && *c <= 'z') || strchr("0123456789-.", *c))
            ce_buf_add_char(&name, *c);
        else
            ce_buf_format(&name, "_%02x", (unsigned char)*c);
    }
    return ce_buf_finish(&name, arena);
}

static const char *start_of_name(struct ce_arena *arena, const char *key, bool legacy)
{
    return ce_format(arena, "%.*s", CE_NAME_PREFIX_LIMIT, ce_entry_full_name(arena, key, legacy));
}

const char *ce_entry_name(struct ce_arena *arena, const char *key, bool legacy)
{
    struct ce_digest digest = ce_sha256_of(key, strlen(key));
    return ce_format(arena, "%s__%.32s", start_of_name(arena, key, legacy),
                     ce_digest_hex(&digest).text);
}

const char *ce_entry_key_in_name(struct ce_arena *arena, const char *name)
{
    const char *start = name + strlen(PREFIX), *end = strstr(start, "__");
    const char *escaped = ce_copy_bytes(arena, start, end ? (size_t)(end - start) : strlen(start));
    return ce_percent_decode(arena, ce_replace(arena, escaped, "_", "%"));
}

bool ce_entry_name_is_legacy(const char *name)
{
    return ce_after(name, LEGACY_PREFIX);
}

/* Without a prefix, one listing serves both versions. */
static bool list_folder(struct ce_storage *storage, struct ce_arena *arena, const char *folder,
                        const char *prefix, struct ce_objects *objects, struct ce_error *err)
{
    struct ce_objects all = {0};
    if (*prefix)
        return storage->list(storage, folder, start_of_name(arena, prefix, false), objects, err) &&
               storage->list(storage, folder, start_of_name(arena, prefix, true), objects, err);
    if (!storage->list(storage, folder, "", &all, err))
        return false;
    CE_EACH (object, &all)
        if (ce_after(object->name, PREFIX) || ce_entry_name_is_legacy(object->name))
            CE_PUSH(arena, objects, *object);
    return true;
}

bool ce_entries_list(struct ce_cache *cache, const char *prefix, struct ce_objects *objects,
                     struct ce_error *err)
{
    *objects = (struct ce_objects){0};
    return list_folder(cache->storage, cache->arena, CE_ENTRIES, prefix, objects, err) &&
           (!cache->fallback ||
            list_folder(cache->fallback, cache->arena, CE_ENTRIES, prefix, objects, err));
}

bool ce_entries_last_uses(struct ce_cache *cache, const char *prefix,
                          const struct ce_objects *objects, int64_t **used, struct ce_error *err)
{
    struct ce_objects uses = {0};
    struct ce_map by_name = {0};
    if (!list_folder(cache->storage, cache->arena, CE_USES, prefix, &uses, err))
        return false;
    CE_EACH (use, &uses)
        ce_map_add(&by_name, use->name, use);
    *used = CE_NEW(cache->arena, int64_t, objects->count);
    for (size_t i = 0; i < objects->count; i++) {
        const struct ce_object *object = &objects->items[i];
        const struct ce_object *use = ce_map_get(&by_name, object->name);
        (*used)[i] = use ? CE_MAX(use->modified, object->modified) : object->modified;
    }
    ce_map_free(&by_name);
    return true;
}
