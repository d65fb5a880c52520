/* New packs are stored, then entries replaced one by one, and only then old packs deleted, so a
 * kill at any point leaves every entry whole. Frames are copied as they are. */
#include "gc.h"

#include "cache/repo/entries.h"
#include "cache/repo/pack_writer.h"
#include "cudaenv/base/files.h"

static bool move_frames(struct ce_collection *collection, struct ce_pack_writer *writer,
                        struct ce_listed_pack *stocked, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = true;
    CE_EACH (frame, &stocked->pack.frames) {
        struct ce_frame *moved = ce_collection_frame(collection, frame);
        if (!ok || !moved)
            continue;
        *moved = *frame;
        ok = ce_os_check_interrupt(err) &&
             ce_frames_fetch(collection->cache, frame, frame, &bytes, err) &&
             ce_frame_check(frame, bytes.data, err) &&
             ce_pack_writer_add(writer, moved, bytes.data, err);
    }
    ce_buf_free(&bytes);
    if (!ok && err->kind == CE_INTEGRITY) {
        ce_pack_suspect(collection->cache, &stocked->pack);
        ce_error_set_hint(err, "run it again, and it will remove the entries that are damaged");
    }
    return ok;
}

static bool rewrite_entry(struct ce_collection *collection, const struct ce_object *object,
                          struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_entry entry = {0};
    struct ce_buf bytes = {0};
    bool changed = false,
         ok = ce_entry_load_named(collection->cache, &arena, object->name, &entry, err);
    CE_EACH (frame, &entry.frames) {
        const struct ce_frame *moved = ce_collection_frame(collection, frame);
        if (moved && moved->pack) {
            *frame = *moved;
            changed = true;
        }
    }
    if (ok && changed) {
        ce_entry_encode(&arena, &entry, &bytes);
        ok = ce_entry_write(collection->cache, &entry.info, &bytes, false, err);
    }
    ce_buf_free(&bytes);
    ce_arena_free(&arena);
    return ok;
}

static uint64_t dead_bytes(const struct ce_collection *collection,
                           const struct ce_listed_pack *stocked)
{
    uint64_t dead = 0;
    CE_EACH (frame, &stocked->pack.frames)
        dead += ce_collection_frame(collection, frame) ? 0 : frame->size;
    return dead;
}

static bool move_all(struct ce_collection *collection, struct ce_pack_writer *writer,
                     struct ce_error *err)
{
    struct ce_inventory *inventory = &collection->inventory;
    uint64_t total = collection->swept->bytes_kept;
    for (size_t i = 0; i < inventory->count; i++)
        total += collection->needed[i] ? inventory->items[i].object.size : 0;
    for (size_t i = inventory->count; i--;) {
        struct ce_listed_pack *stocked = &inventory->items[i];
        uint64_t needed = collection->needed[i];
        if (!needed || (needed > stocked->object.size / 2 && total <= collection->limits->size &&
                        !stocked->suspect))
            continue;
        if (!ce_inventory_open(inventory, stocked, err))
            return false;
        uint64_t dead = dead_bytes(collection, stocked);
        if (!dead)
            continue;
        if (!move_frames(collection, writer, stocked, err))
            return false;
        collection->needed[i] = 0;
        total -= dead;
    }
    return true;
}

bool ce_collection_repack(struct ce_collection *collection, struct ce_error *err)
{
    struct ce_pack_writer *writer = ce_pack_writer_new(collection->cache);
    struct ce_packs fresh = {0};
    bool ok = move_all(collection, writer, err) && ce_pack_writer_flush(writer, &fresh, err);
    ce_pack_writer_free(writer);
    for (size_t i = 0; ok && fresh.count && i < collection->kept.count; i++)
        ok = rewrite_entry(collection, &collection->kept.items[i], err);
    CE_EACH (pack, &fresh) {
        collection->swept->bytes_kept += (*pack)->size;
        collection->swept->bytes_freed -= (*pack)->size;
    }
    return ok && (!fresh.count || ce_flush_before_publishing(collection->cache->root, err));
}
