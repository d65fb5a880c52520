#include "lease.h"

#include "cache/repo/index.h"
#include "cache/repo/packs.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define MARK_PREFIX "gc-"
#define NOTE "gc lease"
#define RENEWAL_INTERVAL (60 * CE_SECOND)
/* The holder gives up well before others take its mark for dead, which allows for wrong clocks. */
#define HOLDER_LIFETIME (10 * (60 * CE_SECOND))
#define MARK_LIFETIME (20 * (60 * CE_SECOND))
/* Two gcs that start together see each other and both step back, so each tries this often. */
#define ATTEMPTS 3

/* Notes the new mark's name on this machine, and returns the name that was noted before. */
static const char *exchange_note(struct ce_cache *cache, const char *name)
{
    struct ce_buf before = {0}, note = {0};
    ce_buf_add(&note, name);
    ce_index_begin(cache->index, true);
    ce_index_load(cache->index, NOTE, &before);
    ce_index_store(cache->index, NOTE, &note);
    ce_index_end(cache->index);
    ce_buf_free(&note);
    return ce_buf_finish(&before, cache->arena);
}

/* Sets `alone` unless another gc has a live mark, and removes the dead ones. */
static bool look_for_others(struct ce_cache *cache, const char *own, const char *dead, bool *alone,
                            struct ce_error *err)
{
    struct ce_objects marks = {0};
    if (!ce_cache_list_objects(cache, CE_MARKS, MARK_PREFIX, &marks, err))
        return false;
    *alone = true;
    CE_EACH (mark, &marks) {
        const char *name = ce_object_name(cache->arena, CE_MARKS, mark->name);
        if (ce_equal(name, own))
            continue;
        if (!ce_equal(name, dead) && mark->modified > ce_os_now() - MARK_LIFETIME)
            *alone = false;
        else if (!cache->storage->remove(cache->storage, name, err))
            return false;
    }
    return true;
}

bool ce_gc_lease_take(struct ce_cache *cache, struct ce_gc_lease *lease, struct ce_error *err)
{
    const char *own =
        ce_format(cache->arena, CE_MARKS "/" MARK_PREFIX "%.16s", ce_random_name().text);
    lease->cache = cache;
    if (!ce_lock_take(cache->context, ce_path_join(cache->arena, cache->folder, "gc.lock"),
                      CE_LOCK_OPTIONAL, "another gc of this remote", &lease->lock, err))
        return false;
    /* With the lock held, the gc that made the last note has ended, one way or another. */
    const char *dead = lease->lock.held ? exchange_note(cache, own) : "";
    for (unsigned attempt = 1; attempt <= ATTEMPTS; attempt++) {
        bool alone = false;
        int64_t start = ce_os_ticks();
        lease->renewed = ce_os_now();
        lease->mark = own;
        if (!ce_mark_write(cache, own, err) || !look_for_others(cache, own, dead, &alone, err))
            return false;
        if (alone)
            return true;
        lease->mark = NULL;
        if (!cache->storage->remove(cache->storage, own, err))
            return false;
        int64_t pause = CE_SECOND / 20 + 2 * (ce_os_ticks() - start);
        ce_os_sleep(pause + ce_os_ticks() % pause);
    }
    return true;
}

bool ce_gc_lease_renew(struct ce_gc_lease *lease, struct ce_error *err)
{
    int64_t now = ce_os_now(), renewed = lease->renewed;
    if (!lease->mark || now - renewed < RENEWAL_INTERVAL)
        return true;
    if (now - renewed > HOLDER_LIFETIME)
        return ce_fail(err, CE_FAILED,
                       "the gc was held up for so long that another may have begun");
    return !atomic_compare_exchange_strong(&lease->renewed, &renewed, now) ||
           ce_mark_write(lease->cache, lease->mark, err);
}

void ce_gc_lease_release(struct ce_gc_lease *lease)
{
    struct ce_error ignored;
    if (lease->mark)
        lease->cache->storage->remove(lease->cache->storage, lease->mark, &ignored);
    lease->mark = NULL;
    ce_lock_release(&lease->lock);
}
