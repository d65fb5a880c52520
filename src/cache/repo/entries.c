#include "entries.h"

#include "cudaenv/base/map.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/core/text.h"

/* With the digest, a name stays within every file system's 255 bytes. */
#define READABLE_LIMIT 200
/* Storages round an object's time, some to the second, so near ties are settled by the headers. */
#define TIE (2 * CE_SECOND)

/* Safe in addresses, and distinct on file systems that ignore case. */
static const char *readable_start(struct ce_arena *arena, const char *key)
{
    struct ce_buf name = {0};
    ce_buf_add(&name, "k-");
    for (const char *c = key; *c; c++) {
        if ((*c >= 'a' && *c <= 'z') || strchr("0123456789-.", *c))
            ce_buf_add_char(&name, *c);
        else
            ce_buf_format(&name, "_%02x", (unsigned char)*c);
    }
    ce_buf_truncate(&name, READABLE_LIMIT);
    return ce_buf_finish(&name, arena);
}

const char *ce_entry_name(struct ce_arena *arena, const char *key)
{
    struct ce_digest digest = ce_sha256_of(key, strlen(key));
    return ce_format(arena, "%s__%.32s", readable_start(arena, key), ce_digest_hex(&digest).text);
}

/* As much of the key as the name tells. */
static const char *key_in_name(struct ce_arena *arena, const char *name)
{
    const char *end = strstr(name, "__");
    const char *start =
        ce_copy_bytes(arena, name + 2, end ? (size_t)(end - name - 2) : strlen(name + 2));
    return ce_percent_decode(arena, ce_replace(arena, start, "_", "%"));
}

static bool check_name(struct ce_arena *arena, const char *name, const struct ce_entry_info *info,
                       struct ce_error *err)
{
    return ce_equal(name, ce_entry_name(arena, info->key)) ||
           ce_fail(err, CE_INTEGRITY, "it holds the entry of another key");
}

bool ce_entry_read(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                   struct ce_entry *entry, struct ce_buf *bytes, struct ce_error *err)
{
    return cache->storage->read(cache->storage, ce_object_name(arena, CE_ENTRIES, name), 0,
                                CE_WHOLE, bytes, err) &&
           ce_entry_decode(arena, bytes, entry, err) && check_name(arena, name, &entry->info, err);
}

bool ce_entry_load_named(struct ce_cache *cache, struct ce_arena *arena, const char *name,
                         struct ce_entry *entry, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_entry_read(cache, arena, name, entry, &bytes, err);
    ce_buf_free(&bytes);
    return ok;
}

bool ce_entry_load(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                   struct ce_entry *entry, struct ce_error *err)
{
    if (ce_entry_load_named(cache, arena, ce_entry_name(arena, key), entry, err))
        return true;
    if (err->kind != CE_NOT_FOUND)
        return ce_wrap(err, "cannot read the entry %s", key);
    ce_error_set(err, CE_NOT_FOUND, "there is no entry %s", key);
    return ce_hint(err, "'cudaenv cache list' shows the keys");
}

bool ce_entry_write(struct ce_cache *cache, const struct ce_entry_info *info,
                    const struct ce_buf *bytes, bool only_new, struct ce_error *err)
{
    struct ce_upload upload = {
        .name = ce_object_name(cache->arena, CE_ENTRIES, ce_entry_name(cache->arena, info->key)),
        .bytes = bytes->data,
        .size = bytes->size,
        .only_new = only_new,
        .commits = true,
        .modified = info->created,
    };
    return (bytes->size <= CE_ENTRY_LIMIT ||
            ce_fail(err, CE_FAILED, "the list of files is past the limit of 1 GiB")) &&
           cache->storage->write(cache->storage, &upload, err);
}

bool ce_entry_delete(struct ce_cache *cache, const char *name, struct ce_error *err)
{
    return cache->storage->remove(cache->storage, ce_object_name(cache->arena, CE_ENTRIES, name),
                                  err) &&
           cache->storage->remove(cache->storage, ce_object_name(cache->arena, CE_USES, name), err);
}

void ce_entry_touch(struct ce_cache *cache, const char *key)
{
    struct ce_error err;
    if (!ce_cache_mark(cache, CE_USES, ce_entry_name(cache->arena, key), &err))
        ce_log(cache->context, CE_DETAIL, "The use is not noted: %s", err.message);
}

static bool list_by_use(struct ce_cache *cache, const char *prefix, struct ce_objects *objects,
                        struct ce_error *err)
{
    struct ce_objects uses = {0};
    struct ce_map by_name = {0};
    prefix = readable_start(cache->arena, prefix);
    if (!cache->storage->list(cache->storage, CE_ENTRIES, prefix, objects, err) ||
        !cache->storage->list(cache->storage, CE_USES, prefix, &uses, err))
        return false;
    CE_EACH (use, &uses)
        ce_map_add(&by_name, use->name, use);
    CE_EACH (object, objects) {
        const struct ce_object *use = ce_map_get(&by_name, object->name);
        object->modified = use ? CE_MAX(use->modified, object->modified) : object->modified;
    }
    ce_map_free(&by_name);
    return true;
}

bool ce_entries_by_use(struct ce_cache *cache, struct ce_objects *objects, struct ce_error *err)
{
    return list_by_use(cache, "", objects, err);
}

struct headers {
    struct ce_cache *cache;
    const struct ce_object *objects;
    struct ce_entry_info *infos; /* without a key where the entry has gone meanwhile */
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
        cache->storage->read(cache->storage, ce_object_name(cache->arena, CE_ENTRIES, object->name),
                             0, CE_ENTRY_HEADER_LIMIT, &bytes, err) &&
        ce_entry_decode_header(cache->arena, &bytes, &info, err) &&
        check_name(cache->arena, object->name, &info, err);
    ce_buf_free(&bytes);
    if (!ok && err->kind != CE_INTEGRITY && err->kind != CE_UNSUPPORTED)
        return err->kind == CE_NOT_FOUND;
    if (!ok)
        info = (struct ce_entry_info){.key = key_in_name(cache->arena, object->name),
                                      .created = object->modified,
                                      .problem = ce_copy(cache->arena, err->message)};
    info.used = CE_MAX(object->modified, info.created);
    headers->infos[index] = info;
    return true;
}

static int newest_entry_first(const void *a, const void *b)
{
    const struct ce_entry_info *left = a, *right = b;
    return (left->created < right->created) - (left->created > right->created);
}

static bool read_headers(struct ce_cache *cache, const struct ce_object *objects, size_t count,
                         const char *prefix, struct ce_entry_infos *entries, struct ce_error *err)
{
    struct headers headers = {cache, objects, CE_NEW(cache->arena, struct ce_entry_info, count)};
    *entries = (struct ce_entry_infos){0};
    if (!ce_parallel(cache->remote ? 16 : 1, count, read_header, &headers, err))
        return false;
    for (size_t i = 0; i < count; i++)
        if (headers.infos[i].key && ce_after(headers.infos[i].key, prefix))
            CE_PUSH(cache->arena, entries, headers.infos[i]);
    CE_SORT(entries, newest_entry_first);
    return true;
}

bool ce_cache_list(struct ce_cache *cache, const char *prefix, struct ce_entry_infos *entries,
                   struct ce_error *err)
{
    struct ce_objects objects = {0};
    return list_by_use(cache, prefix, &objects, err) &&
           read_headers(cache, objects.items, objects.count, prefix, entries, err);
}

int ce_newest_object_first(const void *a, const void *b)
{
    const struct ce_object *left = a, *right = b;
    return (left->modified < right->modified) - (left->modified > right->modified);
}

bool ce_entries_newest(struct ce_cache *cache, const char *prefix,
                       const struct ce_strings *passed_over, const char **key, struct ce_error *err)
{
    struct ce_objects objects = {0};
    *key = NULL;
    const char *start_of_name = readable_start(cache->arena, prefix);
    if (!(cache->bundled
              ? cache->storage->newest(cache->storage, start_of_name, &objects, err)
              : cache->storage->list(cache->storage, CE_ENTRIES, start_of_name, &objects, err)))
        return false;
    CE_SORT(&objects, ce_newest_object_first);
    for (size_t start = 0, end = 0; !*key && start < objects.count; start = end) {
        struct ce_entry_infos tied;
        while (end < objects.count &&
               objects.items[start].modified - objects.items[end].modified <= TIE)
            end++;
        if (!read_headers(cache, &objects.items[start], end - start, prefix, &tied, err))
            return false;
        CE_EACH (entry, &tied)
            if (!*key && !ce_strings_has(passed_over, entry->key))
                *key = entry->key;
    }
    return true;
}

static bool remove_one(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    struct ce_entry entry;
    return (ce_entry_load(cache, cache->arena, key, &entry, err) || err->kind == CE_INTEGRITY ||
            err->kind == CE_UNSUPPORTED) &&
           ce_entry_delete(cache, ce_entry_name(cache->arena, key), err);
}

bool ce_cache_remove(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    struct ce_lock lock = {0};
    struct ce_error ignored;
    bool ok = ce_cache_check_writable(cache, err) && ce_cache_enter(cache, false, &lock, err) &&
              remove_one(cache, key, err);
    if (cache->local && (ok || err->kind == CE_NOT_FOUND))
        ok |= remove_one(cache->local, key, &ignored);
    ce_lock_release(&lock);
    return ok;
}

bool ce_cache_show(struct ce_cache *cache, const char *key, struct ce_entry_details *shown,
                   struct ce_error *err)
{
    static const char *const types[] = {"folder", "folder", "file", "symlink", "hardlink"};
    struct ce_entry entry;
    if (!ce_entry_load(cache, cache->arena, key, &entry, err))
        return false;
    *shown = (struct ce_entry_details){.entry = entry.info, .paths = entry.patterns};
    ce_tree_set_stored_paths(cache->arena, &entry.tree);
    CE_EACH (node, &entry.tree) {
        const char *target =
            node->kind == CE_NODE_HARDLINK ? entry.tree.items[node->original].path : node->target;
        if (node->kind != CE_NODE_ANCESTOR)
            CE_PUSH(cache->arena, &shown->files,
                    (struct ce_entry_file){node->path, types[node->kind], target, node->mode,
                                           node->stamp.size});
    }
    CE_EACH (node, &entry.inputs)
        shown->inputs += node->kind == CE_NODE_FILE;
    return true;
}
