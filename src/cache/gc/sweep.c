#include "sweep.h"

#include "cache/repo/hints.h"
#include "cache/repo/objects.h"
#include "cache/repo/packs.h"
#include "cache/storage/storage.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

#include <pthread.h>

/* No machine takes this long to write one object. */
#define DRAFT_LIFETIME (86400 * CE_SECOND)
/* An object that is replaced within this time may keep its time, since storages round it. */
#define TIME_GRAIN (2 * CE_SECOND)

static void add_name(struct ce_arena *arena, struct ce_strings *names, const char *folder,
                     const char *name)
{
    CE_PUSH(arena, names, ce_object_name(arena, folder, name));
}

static bool check_owner(const struct ce_gc_survey *survey, const char *folder,
                        const struct ce_object *object, bool *ours, struct ce_error *err)
{
    return ce_gc_lease_renew(survey->lease, err) &&
           ce_object_check_owner(survey->cache->storage, folder, object, ours, err);
}

static bool spare_result(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct ce_gc_survey *survey = user;
    struct ce_gc_item *item = &survey->eviction.items.items[index];
    bool ours = true;
    if (item->is_result && item->verdict == CE_GC_EVICT &&
        !check_owner(survey, CE_RESULTS, &item->object, &ours, err))
        return false;
    if (!ours)
        item->verdict = CE_GC_IGNORE;
    return true;
}

/* A suspect pack was once an entry's, whatever it holds now. A foreign file stays as a needed pack
 * does, and takes none of the cache's room. */
static bool spare_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct ce_gc_survey *survey = user;
    struct ce_gc_pack *pack = survey->eviction.packs.items[index];
    bool ours = true;
    if (!pack->needed && !pack->suspect &&
        !check_owner(survey, CE_PACKS, &pack->object, &ours, err))
        return false;
    if (!ours) {
        pack->needed = true;
        pack->cost = 0;
    }
    return true;
}

bool ce_gc_spare_foreign_files(struct ce_gc_survey *survey, struct ce_error *err)
{
    unsigned workers = ce_cache_workers(survey->cache);
    return ce_parallel(workers, survey->eviction.items.count, spare_result, survey, err) &&
           ce_parallel(workers, survey->eviction.packs.count, spare_pack, survey, err);
}

bool ce_gc_remove_evicted(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct ce_arena *arena = survey->cache->arena;
    struct ce_strings entries = {0}, results = {0};
    CE_EACH (item, &survey->eviction.items) {
        if (item->verdict != CE_GC_EVICT)
            continue;
        if (item->is_result)
            add_name(arena, &results, CE_RESULTS, item->object.name);
        else
            CE_PUSH(arena, &entries, item->object.name);
    }
    return ce_entries_remove(survey->cache, &entries, err) &&
           ce_storage_remove_many(survey->cache->storage, &results, err);
}

struct deletion {
    struct ce_gc_survey *survey;
    struct {
        CE_VECTOR(struct ce_gc_pack *);
    } packs;
    struct ce_strings marks;  /* one for each of the packs */
    struct ce_objects unread; /* the entries that may have changed since the survey */
    pthread_mutex_t mutex;    /* guards each pack's `needed` */
};

static bool write_mark(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct deletion *deletion = user;
    return ce_gc_lease_renew(deletion->survey->lease, err) &&
           ce_mark_write(deletion->survey->cache, deletion->marks.items[index], err);
}

static bool find_unread_entries(struct deletion *deletion, struct ce_error *err)
{
    struct ce_gc_survey *survey = deletion->survey;
    struct ce_objects entries;
    struct ce_map kept = {0};
    int64_t newest = 0;
    if (!ce_entries_list(survey->cache, "", &entries, err))
        return false;
    CE_EACH (item, &survey->eviction.items) {
        if (item->verdict == CE_GC_KEEP && !item->is_result) {
            ce_map_add(&kept, item->object.name, &item->object);
            newest = CE_MAX(newest, item->object.modified);
        }
    }
    CE_EACH (object, &entries) {
        const struct ce_object *before = ce_map_get(&kept, object->name);
        if (!before || before->size != object->size || before->modified != object->modified ||
            object->modified >= newest - TIME_GRAIN)
            CE_PUSH(survey->cache->arena, &deletion->unread, *object);
    }
    ce_map_free(&kept);
    return true;
}

static bool note_needs(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct deletion *deletion = user;
    struct ce_cache *cache = deletion->survey->cache;
    struct ce_arena arena = {0};
    struct ce_entry entry;
    bool ok =
        ce_entry_read_object(cache, &arena, deletion->unread.items[index].name, &entry, err) &&
        ce_entry_follow_repacks(cache, &arena, &entry, err);
    pthread_mutex_lock(&deletion->mutex);
    for (size_t i = 0; ok && i < entry.frames.count; i++) {
        struct ce_gc_pack *pack =
            ce_eviction_pack(&deletion->survey->eviction, entry.frames.items[i].pack);
        if (pack)
            pack->needed = true;
    }
    pthread_mutex_unlock(&deletion->mutex);
    ce_arena_free(&arena);
    return ok || ce_entry_is_unreadable(err);
}

/* Saves on other machines take no lock of ours. So the packs are marked first, and the entries are
 * looked at again after that. save/save.c has the other half of this protocol. */
static bool announce(struct deletion *deletion, struct ce_error *err)
{
    struct ce_cache *cache = deletion->survey->cache;
    unsigned workers = ce_cache_workers(cache);
    const char *run = ce_format(cache->arena, "%.8s", ce_random_name().text);
    CE_EACH (pack, &deletion->packs)
        CE_PUSH(cache->arena, &deletion->marks,
                ce_mark_name(cache->arena, CE_MARK_DELETING, &(*pack)->pack, run));
    return ce_parallel(workers, deletion->marks.count, write_mark, deletion, err) &&
           find_unread_entries(deletion, err) &&
           ce_parallel(workers, deletion->unread.count, note_needs, deletion, err) &&
           ce_gc_lease_renew(deletion->survey->lease, err);
}

bool ce_gc_delete_packs(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    struct deletion deletion = {.survey = survey, .mutex = PTHREAD_MUTEX_INITIALIZER};
    struct ce_strings names = {0};
    CE_EACH (pack, &survey->eviction.packs)
        if (!(*pack)->needed && !(*pack)->deleted && ce_gc_survey_may_delete(survey, *pack))
            CE_PUSH(cache->arena, &deletion.packs, *pack);
    if (!deletion.packs.count)
        return true;
    if (cache->remote && !announce(&deletion, err))
        return false;
    CE_EACH (pack, &deletion.packs) {
        (*pack)->deleted = !(*pack)->needed;
        if ((*pack)->deleted)
            add_name(cache->arena, &names, CE_PACKS, (*pack)->object.name);
    }
    return ce_storage_remove_many(cache->storage, &names, err) &&
           ce_storage_remove_many(cache->storage, &deletion.marks, err);
}

static bool is_spent(const struct ce_gc_survey *survey, const struct ce_object *mark)
{
    struct ce_pack named = {0};
    enum ce_mark_kind kind;
    if (!ce_mark_parse(survey->cache->arena, mark->name, &kind, &named.name))
        return false;
    const struct ce_gc_pack *pack = ce_eviction_pack(&survey->eviction, &named);
    /* We hold the lease, so no other gc is about to delete a pack. */
    if (kind == CE_MARK_DELETING)
        return true;
    return !pack || pack->deleted || (kind == CE_MARK_RETIRED && pack->needed && !pack->retired);
}

static bool add_if_ours(const struct ce_gc_survey *survey, struct ce_strings *names,
                        const char *folder, const struct ce_object *object, struct ce_error *err)
{
    bool ours;
    if (!check_owner(survey, folder, object, &ours, err))
        return false;
    if (ours)
        add_name(survey->cache->arena, names, folder, object->name);
    return true;
}

static bool add_orphans(const struct ce_gc_survey *survey, struct ce_strings *names,
                        struct ce_error *err)
{
    struct ce_arena *arena = survey->cache->arena;
    struct ce_map wanted = {0};
    int64_t oldest_entry = ce_os_now() - survey->grace;
    CE_EACH (item, &survey->eviction.items) {
        if (item->verdict == CE_GC_KEEP && item->locations_name) {
            ce_map_add(&wanted, item->locations_name, item);
            oldest_entry = CE_MIN(oldest_entry, item->object.modified - TIME_GRAIN);
        }
    }
    bool ok = true;
    CE_EACH (object, &survey->locations)
        if (ok && !ce_map_get(&wanted, object->name))
            ok = add_if_ours(survey, names, CE_LOCATIONS, object, err);
    ce_map_free(&wanted);
    CE_EACH (object, &survey->index.objects)
        if (ce_is_bases_object(object->name) && object->modified < oldest_entry)
            add_name(arena, names, CE_INDEX, object->name);
    CE_EACH (mark, &survey->marks.objects)
        if (is_spent(survey, mark))
            add_name(arena, names, CE_MARKS, mark->name);
    return ok;
}

/* A killed command leaves its key's lock file. */
static void remove_key_locks(struct ce_cache *cache)
{
    struct ce_error ignored;
    struct ce_objects files = {0};
    ce_cache_list_objects(cache, CE_LOCKS, "", &files, &ignored);
    CE_EACH (file, &files) {
        const char *path = ce_cache_path(cache, ce_object_name(cache->arena, CE_LOCKS, file->name));
        struct ce_lock lock;
        if (!file->size && ce_lock_try(path, &lock)) {
            lock.temporary = true;
            ce_lock_release(&lock);
        }
    }
}

bool ce_gc_remove_litter(struct ce_gc_survey *survey, struct ce_error *err)
{
    struct ce_cache *cache = survey->cache;
    struct ce_objects drafts = {0};
    struct ce_strings names = {0};
    if (!ce_cache_list_objects(cache, CE_DRAFTS, "", &drafts, err))
        return false;
    CE_EACH (draft, &drafts)
        if (draft->modified < ce_os_now() - DRAFT_LIFETIME &&
            !add_if_ours(survey, &names, CE_DRAFTS, draft, err))
            return false;
    if (!add_orphans(survey, &names, err))
        return false;
    if (!cache->remote)
        remove_key_locks(cache);
    return ce_storage_remove_many(cache->storage, &names, err);
}
