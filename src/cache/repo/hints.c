#include "hints.h"

#include "cache/storage/storage.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"
#include "entries.h"
#include "index.h"
#include "objects.h"

#define BASES_PREFIX "base-"
#define BASES_MAGIC "cudaenvK"
#define BASES_FORMAT 1
#define KEY_COUNT_LIMIT 128
#define BASES_OBJECT_LIMIT (128 * CE_KIB)

/* How many of the possible bases a save tries to load, since some may have been evicted. */
#define BASE_ATTEMPTS 2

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

static const char *name_of(struct ce_arena *arena, const struct ce_strings *patterns)
{
    const char *paths = ce_join(arena, patterns, "\n");
    return ce_format(arena, BASES_PREFIX "%s", ce_text_digest(arena, paths, 32));
}

bool ce_is_bases_object(const char *name)
{
    return ce_after(name, BASES_PREFIX);
}

void ce_base_remember(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_buf key = {0};
    ce_buf_add(&key, entry->info.key);
    ce_index_store(cache->index, name_of(cache->arena, &entry->patterns), &key);
    ce_buf_free(&key);
}

static bool read_shared(struct ce_cache *cache, const char *name, struct ce_strings *keys,
                        struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = ce_cache_read(cache, CE_INDEX, name, 0, BASES_OBJECT_LIMIT, &bytes, err);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    ce_take_magic(&cursor, BASES_MAGIC, BASES_FORMAT);
    for (uint64_t count = ce_take_number(&cursor, KEY_COUNT_LIMIT); count--;) {
        const char *key = ce_take_text(&cursor, cache->arena, CE_KEY_LIMIT);
        if (ce_entry_key_is_valid(key))
            CE_PUSH(cache->arena, keys, key);
    }
    ce_buf_free(&bytes);
    return ok || err->kind == CE_NOT_FOUND;
}

void ce_bases_read_ahead(struct ce_cache *cache, const struct ce_strings *patterns)
{
    ce_cache_read_ahead(cache, CE_INDEX, name_of(cache->arena, patterns), 0, BASES_OBJECT_LIMIT);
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

/* Gives the keys of the possible bases, the most promising first. */
static bool find_bases(struct ce_cache *cache, const struct ce_entry *entry,
                       struct ce_strings *keys, struct ce_error *err)
{
    const char *name = name_of(cache->arena, &entry->patterns);
    struct ce_buf note = {0};
    struct ce_strings shared = {0};
    *keys = (struct ce_strings){0};
    ce_index_load(cache->index, name, &note);
    const char *own = ce_buf_finish(&note, cache->arena);
    if (ce_entry_key_is_valid(own))
        CE_PUSH(cache->arena, keys, own);
    if (!read_shared(cache, name, &shared, err))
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
    const char *name = name_of(cache->arena, &entry->patterns);
    struct ce_strings before = {0}, keys = {0};
    struct ce_buf bytes = {0};
    struct ce_error err;
    bool ok = read_shared(cache, name, &before, &err);
    CE_PUSH(cache->arena, &keys, entry->info.key);
    CE_EACH (key, &before)
        if (keys.count < KEY_COUNT_LIMIT && !(superseded && ce_equal(*key, superseded)))
            ce_strings_add_once(cache->arena, &keys, *key);
    ce_put_magic(&bytes, BASES_MAGIC, BASES_FORMAT);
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

bool ce_base_load(struct ce_cache *cache, const struct ce_entry *entry,
                  const struct ce_entry **found, struct ce_error *err)
{
    struct ce_entry *base = CE_NEW(cache->arena, struct ce_entry, 1);
    struct ce_strings keys;
    *found = NULL;
    if (!find_bases(cache, entry, &keys, err))
        return false;
    for (size_t i = 0; !*found && i < keys.count && i < BASE_ATTEMPTS; i++) {
        bool read = ce_entry_read_key(cache, cache->arena, keys.items[i], base, err);
        if (read &&
            (ce_entry_refusal(cache, base) || base->info.stored < cache->storage->least_base_size))
            continue;
        if (read)
            ce_entry_read_list_ahead(cache, cache->arena, base);
        if (read && ce_entry_complete(cache, cache->arena, base, err))
            *found = base;
        else if (!ce_entry_is_unreadable(err))
            return false;
    }
    if (*found)
        ce_log(cache->context, CE_DETAIL, "Building on the entry %s", base->info.key);
    return true;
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
        ce_map_add(&index->by_name,
                   ce_entry_name(cache->arena, summary->info.key) + strlen(CE_ENTRY_PREFIX),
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
    const struct ce_entry_summary *summary =
        ce_map_get(&index->by_name, object->name + strlen(CE_ENTRY_PREFIX));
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
    ce_cache_read_ahead(cache, CE_INDEX, HEAD, 0, FILE_LIMIT);
    if (!ce_cache_list_objects(cache, CE_INDEX, PART_PREFIX, &parts, err)) {
        ce_ahead_drop(cache->ahead);
        return false;
    }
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
