#include "local_copy.h"

#include "cudaenv/base/files.h"
#include "entries.h"
#include "inventory.h"

bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes)
{
    struct ce_error ignored;
    return cache->local && ce_frames_fetch(cache->local, first, last, bytes, &ignored);
}

/* Whoever else writes this place writes the same bytes. */
bool ce_local_keep_frames(struct ce_cache *cache, const struct ce_frame *first,
                          const struct ce_buf *bytes)
{
    const char *path = ce_cache_path(cache, ce_pack_object(cache->arena, &first->pack->name));
    struct ce_error ignored;
    struct ce_file file = {0};
    bool kept = cache->local && ce_make_parents(path, &ignored) &&
                ce_os_open(path, CE_OPEN_UPDATE, &file, &ignored) &&
                ce_os_write(&file, first->offset, bytes->data, bytes->size, &ignored) &&
                ce_os_close(&file, &ignored);
    ce_os_close_quietly(&file);
    return kept;
}

void ce_local_keep_pack(struct ce_cache *cache, const struct ce_upload *upload)
{
    struct ce_error ignored;
    if (cache->local)
        cache->local->storage->write(cache->local->storage, upload, &ignored);
}

void ce_local_keep_entry(struct ce_cache *cache, const struct ce_entry *entry,
                         const struct ce_buf *bytes, bool whole)
{
    struct ce_inventory inventory = {0};
    struct ce_error err;

    if (!cache->local)
        return;
    bool ok = whole || (ce_inventory_take(cache->local, &inventory, &err) &&
                        ce_inventory_has(&inventory, entry, &whole, &err));
    ce_inventory_free(&inventory);
    if (!(ok && whole && ce_entry_write(cache->local, &entry->info, bytes, false, &err)))
        ce_entry_delete(cache->local, ce_entry_name(cache->arena, entry->info.key), &err);
    else
        ce_entry_touch(cache->local, entry->info.key);
}
