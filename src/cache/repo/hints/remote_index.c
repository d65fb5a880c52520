#include "remote_index.h"

#include "cache/repo/entry/objects.h"
#include "cache/storage/ownership.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

#define HEAD "head"
#define PART_PREFIX "part-"
/* Every save uploads the head, so it stays small. These give `list` ten parts for 1,000 entries. */
#define HEAD_ENTRY_LIMIT 100
#define HEAD_SIZE_LIMIT (96 * CE_KIB)
#define RECORDS_PER_PART 1000
#define FILE_LIMIT (64 * CE_MIB)
#define RECENT_PART_LIMIT 10
#define RECENT_SIZE_LIMIT (1500 * CE_KIB)
/* A save knows only its own clock, and the time at which it started to write the entry. */
#define CLOCK_TOLERANCE (600 * CE_SECOND)

bool ce_cache_has_remote_index(const struct ce_cache *cache)
{
    return cache->remote && !cache->bundled;
}

struct reading {
    struct ce_cache *cache;
    const struct ce_strings *names;
    struct ce_buf *files;
};

static bool read_file(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct reading *reading = user;
    return ce_cache_read(reading->cache, CE_INDEX, reading->names->items[index], 0, FILE_LIMIT,
                         &reading->files[index], err) ||
           err->kind == CE_NOT_FOUND;
}

static bool read_files(struct ce_cache *cache, const struct ce_strings *names,
                       struct ce_index_file *content, struct ce_error *err)
{
    struct reading reading = {cache, names, CE_NEW(cache->arena, struct ce_buf, names->count)};
    bool ok = ce_parallel(ce_cache_workers(cache), names->count, read_file, &reading, err);
    *content = (struct ce_index_file){0};
    for (size_t i = 0; i < names->count; i++) {
        ce_index_file_decode(cache->arena, &reading.files[i], content);
        ce_buf_free(&reading.files[i]);
    }
    return ok;
}

static int newest_first(const void *a, const void *b)
{
    const struct ce_entry_summary *left = a, *right = b;
    return ce_entry_compare_newest_first(&left->info, &right->info);
}

bool ce_remote_index_read(struct ce_cache *cache, struct ce_remote_index *index,
                          struct ce_error *err)
{
    struct ce_strings names = ce_words(cache->arena, HEAD, "");
    *index = (struct ce_remote_index){0};
    if (!ce_cache_has_remote_index(cache))
        return true;
    if (!ce_cache_list_objects(cache, CE_INDEX, "", &index->objects, err))
        return false;
    CE_EACH (object, &index->objects)
        if (ce_after(object->name, PART_PREFIX))
            CE_PUSH(cache->arena, &names, object->name);
    if (!read_files(cache, &names, &index->content, err))
        return false;
    /* The map keeps the first summary of a key that was saved several times. */
    CE_SORT(&index->content.entries, newest_first);
    CE_EACH (summary, &index->content.entries)
        ce_map_add(&index->by_name, ce_entry_name(cache->arena, summary->info.key, summary->legacy),
                   summary);
    return true;
}

void ce_remote_index_free(struct ce_remote_index *index)
{
    ce_map_free(&index->by_name);
}

const struct ce_entry_summary *ce_remote_index_find(const struct ce_remote_index *index,
                                                    const struct ce_object *object)
{
    const struct ce_entry_summary *summary = ce_map_get(&index->by_name, object->name);
    bool fits = summary && summary->object_size == object->size &&
                summary->object_time >= object->modified - CLOCK_TOLERANCE;
    return fits ? summary : NULL;
}

bool ce_remote_index_read_recent(struct ce_cache *cache, struct ce_index_file *content,
                                 struct ce_error *err)
{
    struct ce_strings names = ce_words(cache->arena, HEAD, "");
    struct ce_objects parts = {0};
    uint64_t size = 0;
    if (!ce_cache_list_objects(cache, CE_INDEX, PART_PREFIX, &parts, err))
        return false;
    CE_SORT(&parts, ce_object_compare_newest_first);
    CE_EACH (part, &parts) {
        if (names.count > RECENT_PART_LIMIT || size + part->size > RECENT_SIZE_LIMIT)
            continue;
        size += part->size;
        CE_PUSH(cache->arena, &names, part->name);
    }
    return read_files(cache, &names, content, err);
}

static bool write_file(struct ce_cache *cache, bool is_head, const struct ce_index_file *content,
                       struct ce_error *err)
{
    const char *name =
        is_head ? HEAD : ce_format(cache->arena, PART_PREFIX "%.32s", ce_random_name().text);
    struct ce_buf bytes = {0};
    ce_index_file_encode(content, &bytes);
    struct ce_upload upload = {.name = ce_object_name(cache->arena, CE_INDEX, name),
                               .bytes = bytes.data,
                               .size = bytes.size,
                               .unlisted = is_head};
    bool ok = ce_cache_write(cache, &upload, err);
    ce_buf_free(&bytes);
    return ok;
}

/* Gives the records that stay in the head, which are none if it was full. Sets `taken` if another
 * program's file has the head's name. */
static bool read_head(struct ce_cache *cache, struct ce_index_file *head, bool *taken,
                      struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_cache_read(cache, CE_INDEX, HEAD, 0, FILE_LIMIT, &bytes, err) ||
              err->kind == CE_NOT_FOUND;
    *taken = bytes.size && !ce_object_has_our_magic(&bytes);
    ce_index_file_decode(cache->arena, &bytes, head);
    if (ok && !*taken &&
        (head->entries.count >= HEAD_ENTRY_LIMIT || bytes.size >= HEAD_SIZE_LIMIT)) {
        ok = write_file(cache, false, head, err);
        *head = (struct ce_index_file){0};
    }
    ce_buf_free(&bytes);
    return ok;
}

void ce_remote_index_add(struct ce_cache *cache, const struct ce_entry *entry, uint64_t size,
                         const struct ce_packs *packs)
{
    struct ce_entry_summary summary = ce_entry_summarize(cache->arena, entry);
    struct ce_index_file head = {0};
    struct ce_error err;
    summary.object_size = size;
    summary.object_time = entry->info.created;
    bool taken, ok = read_head(cache, &head, &taken, &err);
    CE_PUSH(cache->arena, &head.entries, summary);
    CE_EACH (pack, packs)
        CE_PUSH(cache->arena, &head.packs, ce_pack_sample(cache->arena, *pack));
    if (!ok || !write_file(cache, !taken, &head, &err))
        ce_log(cache->context, CE_DETAIL, "The entry is not in the remote's index: %s",
               err.message);
}

/* Each part gets an equal share of both kinds of record. */
static bool write_parts(struct ce_cache *cache, const struct ce_index_file *content,
                        struct ce_error *err)
{
    size_t entries = content->entries.count, packs = content->packs.count;
    size_t parts = (CE_MAX(entries, packs) + RECORDS_PER_PART - 1) / RECORDS_PER_PART;
    for (size_t i = 0; i < parts; i++) {
        struct ce_index_file part = {0};
        for (size_t at = entries * i / parts; at < entries * (i + 1) / parts; at++)
            CE_PUSH(cache->arena, &part.entries, content->entries.items[at]);
        for (size_t at = packs * i / parts; at < packs * (i + 1) / parts; at++)
            CE_PUSH(cache->arena, &part.packs, content->packs.items[at]);
        if (!write_file(cache, false, &part, err))
            return false;
    }
    return true;
}

/* What saves have added to the head since `old` was read stays there. */
static bool trim_head(struct ce_cache *cache, const struct ce_index_file *old, struct ce_error *err)
{
    struct ce_strings names = ce_words(cache->arena, HEAD, "");
    struct ce_index_file head, rest = {0};
    struct ce_map known = {0};
    if (!read_files(cache, &names, &head, err))
        return false;
    CE_EACH (summary, &old->entries)
        ce_map_insert(&known, &summary->info.created, sizeof summary->info.created, summary);
    CE_EACH (sample, &old->packs)
        ce_map_insert(&known, &sample->name, sizeof sample->name, sample);
    CE_EACH (summary, &head.entries)
        if (!ce_map_find(&known, &summary->info.created, sizeof summary->info.created))
            CE_PUSH(cache->arena, &rest.entries, *summary);
    CE_EACH (sample, &head.packs)
        if (!ce_map_find(&known, &sample->name, sizeof sample->name))
            CE_PUSH(cache->arena, &rest.packs, *sample);
    ce_map_free(&known);
    return !head.entries.count || write_file(cache, true, &rest, err);
}

bool ce_remote_index_replace(struct ce_cache *cache, const struct ce_remote_index *old,
                             const struct ce_index_file *content, struct ce_error *err)
{
    struct ce_strings parts = {0};
    CE_EACH (object, &old->objects)
        if (ce_after(object->name, PART_PREFIX))
            CE_PUSH(cache->arena, &parts, ce_object_name(cache->arena, CE_INDEX, object->name));
    return write_parts(cache, content, err) && trim_head(cache, &old->content, err) &&
           ce_storage_remove_many(cache->storage, &parts, err);
}
