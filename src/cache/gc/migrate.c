/* The new object is written first, and only if its name is free, so it never replaces what a save
 * has written. From then on it hides the old one, which is deleted last. So a kill at any point
 * leaves the entry whole, and the next gc finishes the work. */
#include "migrate.h"

#include "cache/format/v1.h"
#include "cache/repo/objects.h"
#include "cudaenv/core/text.h"
#include "lease.h"

struct migration {
    struct ce_cache *cache;
    struct ce_gc_lease lease;
    struct ce_map uses; /* by name */
    size_t count;
};

/* A use that is noted under the new name already is the later one. */
static bool carry_use(struct migration *migration, const char *old_name, struct ce_error *err)
{
    struct ce_cache *cache = migration->cache;
    const struct ce_object *use = ce_map_get(&migration->uses, old_name);
    if (!use)
        return true;
    struct ce_upload upload = {
        .name = ce_object_name(cache->arena, CE_USES, ce_v2_name(cache->arena, old_name)),
        .bytes = "",
        .only_new = true,
        .modified = use->modified};
    return ce_cache_write(cache, &upload, err) || err->kind == CE_EXISTS;
}

static bool write_entry(struct ce_cache *cache, struct ce_arena *arena, const struct ce_object *old,
                        struct ce_entry *entry, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    ce_entry_encode(arena, entry, &bytes);
    struct ce_upload upload = ce_entry_upload(arena, entry, &bytes);
    upload.only_new = true;
    upload.modified = old->modified;
    upload.mode = old->mode;
    bool ok = bytes.size <= CE_ENTRY_LIMIT ? ce_cache_write(cache, &upload, err)
                                           : ce_fail(err, CE_UNSUPPORTED, "it would be too large");
    ce_buf_free(&bytes);
    return ok;
}

/* Other machines take no lock of ours, and may have removed the entry since it was read. They
 * delete the old object first. So if that is gone now, what we have written must go too, unless a
 * save has replaced it. The lease rules out that another migration has deleted the old object. */
static bool withdraw_if_removed(struct ce_cache *cache, struct ce_arena *arena,
                                const char *old_name, const struct ce_entry *written,
                                struct ce_error *err)
{
    const char *name = ce_v2_name(arena, old_name);
    struct ce_entry now;
    struct ce_buf first_byte = {0};
    bool present = ce_cache_read(cache, CE_ENTRIES, old_name, 0, 1, &first_byte, err);
    ce_buf_free(&first_byte);
    if (present || err->kind != CE_NOT_FOUND)
        return present;
    if (!ce_entry_read_object(cache, arena, name, &now, err))
        return false;
    struct ce_digest ours = ce_entry_id(written), theirs = ce_entry_id(&now);
    return !ce_digest_equal(&ours, &theirs) || ce_entry_delete(cache, name, err);
}

static bool migrate_entry(struct migration *migration, struct ce_arena *arena,
                          const struct ce_object *old, struct ce_error *err)
{
    struct ce_cache *cache = migration->cache;
    struct ce_entry entry;
    if (!ce_entry_read_object(cache, arena, old->name, &entry, err) ||
        !ce_entry_decode_file_list(arena, &entry, err) || !carry_use(migration, old->name, err))
        return false;
    bool written = write_entry(cache, arena, old, &entry, err);
    if (written ? cache->remote && !withdraw_if_removed(cache, arena, old->name, &entry, err)
                : err->kind != CE_EXISTS)
        return false;
    migration->count += written;
    return ce_entry_delete(cache, old->name, err);
}

/* An entry that cannot be read is left to the rest of the gc. */
static bool migrate_all(struct migration *migration, struct ce_error *err)
{
    struct ce_cache *cache = migration->cache;
    struct ce_objects entries = {0}, uses = {0};
    if (!ce_cache_list_objects(cache, CE_ENTRIES, CE_V1_ENTRY_PREFIX, &entries, err))
        return false;
    if (!entries.count)
        return true;
    if (cache->remote && !ce_gc_lease_take(cache, &migration->lease, err))
        return false;
    if (cache->remote && !migration->lease.mark)
        return true;
    if (!ce_cache_list_objects(cache, CE_USES, CE_V1_ENTRY_PREFIX, &uses, err))
        return false;
    CE_EACH (use, &uses)
        ce_map_add(&migration->uses, use->name, use);
    CE_EACH (old, &entries) {
        struct ce_arena arena = {0};
        bool ok = ce_os_check_interrupt(err) && ce_gc_lease_renew(&migration->lease, err) &&
                  (migrate_entry(migration, &arena, old, err) || ce_entry_is_unreadable(err));
        ce_arena_free(&arena);
        if (!ok)
            return false;
    }
    return true;
}

bool ce_gc_migrate(struct ce_cache *cache, struct ce_error *err)
{
    struct migration migration = {.cache = cache};
    bool ok = !cache->storage->keeps_times || migrate_all(&migration, err);
    ce_gc_lease_release(&migration.lease);
    ce_map_free(&migration.uses);
    if (migration.count)
        ce_log(cache->context, CE_STATUS, "Rewrote %s of cudaenv 0.1 in the current format",
               ce_plural(cache->arena, migration.count, "entry", "entries"));
    if (!ok && err->kind != CE_INTERRUPTED)
        ce_log(cache->context, CE_NOTICE, "entries of cudaenv 0.1 keep their format: %s",
               err->message);
    return ok || err->kind != CE_INTERRUPTED;
}
