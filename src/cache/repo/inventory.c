#include "inventory.h"

#include "cudaenv/base/parallel.h"
#include "cudaenv/core/text.h"
#include "index.h"

/* A machine that starts empty reads no more of a large remote's tables than this, newest first. */
#define MOST_REMOTE_TABLES 256
#define FAVOURITES "restored packs"
#define FAVOURITES_LIMIT (2048 * sizeof(struct ce_digest))

struct ce_listed_pack *ce_inventory_find(const struct ce_inventory *inventory,
                                         const struct ce_digest *name)
{
    return ce_map_find(&inventory->by_name, name, sizeof *name);
}

static struct ce_listed_pack *marked_by(const struct ce_inventory *inventory, const char *mark,
                                        const char *kind)
{
    const char *rest = ce_after(mark, kind);
    struct ce_digest name;
    bool named =
        rest &&
        ce_digest_parse(ce_copy_bytes(inventory->cache->arena, rest, strcspn(rest, "-")), &name);
    return named ? ce_inventory_find(inventory, &name) : NULL;
}

static void read_index(struct ce_inventory *inventory)
{
    struct ce_index *index = inventory->cache->index;
    struct ce_listed_pack *stocked;
    struct ce_buf favourites = {0};
    ce_index_begin(index, false);
    struct ce_indexed_packs indexed = ce_index_packs(index);
    ce_index_load(index, FAVOURITES, &favourites);
    ce_index_end(index);
    for (size_t at = 0; at + sizeof(struct ce_digest) <= favourites.size;
         at += sizeof(struct ce_digest))
        if ((stocked = ce_inventory_find(inventory, (const void *)(favourites.data + at))))
            stocked->favoured = true;
    ce_buf_free(&favourites);
    CE_EACH (known, &indexed) {
        if ((stocked = ce_inventory_find(inventory, &known->name))) {
            stocked->id = known->id;
            stocked->sound_stamp = known->sound_stamp;
        } else {
            CE_PUSH(inventory->cache->arena, &inventory->gone, known->id);
        }
    }
}

bool ce_inventory_take(struct ce_cache *cache, struct ce_inventory *inventory, struct ce_error *err)
{
    struct ce_objects packs = {0};
    struct ce_listed_pack *stocked;
    *inventory = (struct ce_inventory){.cache = cache};
    if (!cache->marks->list(cache->marks, CE_MARKS, "", &inventory->marks, err) ||
        !cache->storage->list(cache->storage, CE_PACKS, "", &packs, err))
        return false;
    CE_SORT(&packs, ce_newest_object_first);
    inventory->items = CE_NEW(cache->arena, struct ce_listed_pack, packs.count);
    CE_EACH (object, &packs) {
        stocked = &inventory->items[inventory->count];
        *stocked = (struct ce_listed_pack){.pack.size = object->size, .object = *object};
        if (ce_digest_parse(object->name, &stocked->pack.name))
            inventory->count += !ce_map_insert(&inventory->by_name, &stocked->pack.name,
                                               sizeof stocked->pack.name, stocked);
    }
    CE_EACH (mark, &inventory->marks) {
        if ((stocked = marked_by(inventory, mark->name, CE_MARK_SUSPECT)))
            stocked->suspect = true;
        if ((stocked = marked_by(inventory, mark->name, CE_MARK_DELETING)))
            stocked->doomed = true;
    }
    read_index(inventory);
    return true;
}

void ce_inventory_free(struct ce_inventory *inventory)
{
    ce_map_free(&inventory->by_name);
}

static bool read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                       struct ce_error *err)
{
    if (ce_pack_read_table(cache, arena, pack, err))
        return true;
    pack->frames.count = 0;
    return err->kind == CE_INTEGRITY || err->kind == CE_UNSUPPORTED;
}

bool ce_inventory_open(struct ce_inventory *inventory, struct ce_listed_pack *stocked,
                       struct ce_error *err)
{
    return stocked->opened || (stocked->opened = read_table(
                                   inventory->cache, inventory->cache->arena, &stocked->pack, err));
}

static bool is_above_suspicion(const struct ce_listed_pack *stocked)
{
    return !stocked->suspect &&
           (!stocked->object.stamp || stocked->object.stamp == stocked->sound_stamp);
}

static bool examine_frame(struct ce_cache *cache, struct ce_frame *frame, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    frame->damaged = !ce_frames_fetch(cache, frame, frame, &bytes, err) ||
                     !ce_frame_check(frame, bytes.data, err);
    ce_buf_free(&bytes);
    return !frame->damaged || err->kind == CE_INTEGRITY;
}

bool ce_inventory_examine(struct ce_inventory *inventory, struct ce_listed_pack *stocked,
                          struct ce_error *err)
{
    if (!ce_inventory_open(inventory, stocked, err))
        return false;
    if (stocked->examined || is_above_suspicion(stocked))
        return true;
    CE_EACH (frame, &stocked->pack.frames)
        if (!examine_frame(inventory->cache, frame, err))
            return false;
    return stocked->examined = true;
}

static const char *suspicion_of(struct ce_arena *arena, const struct ce_pack *pack)
{
    return ce_format(arena, CE_MARK_SUSPECT "%s", ce_digest_hex(&pack->name).text);
}

static bool is_sound_bundled(const struct ce_inventory *inventory, const struct ce_pack *pack)
{
    CE_EACH (mark, &inventory->marks)
        if (ce_equal(mark->name, suspicion_of(inventory->cache->arena, pack)))
            return false;
    return inventory->cache->bundled;
}

bool ce_inventory_has(struct ce_inventory *inventory, const struct ce_entry *entry, bool *whole,
                      struct ce_error *err)
{
    *whole = true;
    for (size_t i = 0; *whole && i < entry->frames.count; i++) {
        struct ce_frame frame = entry->frames.items[i];
        const struct ce_listed_pack *stocked = ce_inventory_find(inventory, &frame.pack->name);
        if (stocked ? (inventory->trusting && !stocked->suspect) ||
                          (stocked->pack.size == frame.pack->size && is_above_suspicion(stocked))
                    : is_sound_bundled(inventory, frame.pack))
            continue;
        if (!examine_frame(inventory->cache, &frame, err))
            return false;
        *whole = !frame.damaged;
    }
    return true;
}

struct unknown {
    struct ce_cache *cache;
    struct ce_arena arena;
    struct ce_listed_pack *stocked[32];
    struct ce_pack packs[32];
    size_t count;
};

static bool read_unknown(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct unknown *unknown = user;
    struct ce_listed_pack *stocked = unknown->stocked[index];
    unknown->packs[index] = stocked->pack;
    return stocked->opened ||
           read_table(unknown->cache, &unknown->arena, &unknown->packs[index], err);
}

/* A batch at a time, so that memory does not grow with the store. */
static bool index_batch(struct unknown *unknown, struct ce_error *err)
{
    struct ce_index *index = unknown->cache->index;
    if (!unknown->count)
        return true;
    bool ok =
        ce_parallel(ce_cache_workers(unknown->cache), unknown->count, read_unknown, unknown, err);
    ce_index_begin(index, true);
    for (size_t i = 0; ok && i < unknown->count; i++)
        unknown->stocked[i]->id =
            ce_index_add_pack(index, &unknown->packs[i], unknown->stocked[i]->sound_stamp);
    ce_index_end(index);
    ce_arena_free(&unknown->arena);
    unknown->count = 0;
    return ok;
}

bool ce_inventory_index(struct ce_inventory *inventory, const struct ce_packs *fresh,
                        struct ce_error *err)
{
    struct ce_cache *cache = inventory->cache;
    struct unknown unknown = {.cache = cache};
    for (size_t i = 0; fresh && i < fresh->count; i++) {
        struct ce_listed_pack *stocked = ce_inventory_find(inventory, &fresh->items[i]->name);
        if (stocked)
            *stocked = (struct ce_listed_pack){.pack = *fresh->items[i],
                                               .object = stocked->object,
                                               .sound_stamp = stocked->object.stamp,
                                               .opened = true};
    }
    /* Oldest first, so that the newest pack with a chunk is the one that the index names. */
    for (size_t i = inventory->count; i--;) {
        struct ce_listed_pack *stocked = &inventory->items[i];
        bool wanted = stocked->opened ||
                      (!fresh && (!cache->remote || i < MOST_REMOTE_TABLES || stocked->favoured));
        if (!stocked->id && wanted)
            unknown.stocked[unknown.count++] = stocked;
        if ((unknown.count == CE_COUNT(unknown.packs) || i == 0) && !index_batch(&unknown, err))
            return false;
    }
    if (inventory->gone.count) {
        ce_index_begin(cache->index, true);
        CE_EACH (id, &inventory->gone)
            ce_index_drop_pack(cache->index, *id);
        ce_index_drop_orphans(cache->index);
        ce_index_end(cache->index);
        inventory->gone.count = 0;
    }
    return true;
}

void ce_inventory_note_sound(struct ce_inventory *inventory)
{
    CE_EACH (stocked, inventory) {
        bool sound = stocked->examined && stocked->pack.frames.count &&
                     stocked->object.stamp != stocked->sound_stamp;
        CE_EACH (frame, &stocked->pack.frames)
            sound &= !frame->damaged;
        if (sound) {
            ce_index_begin(inventory->cache->index, true);
            ce_index_set_stamp(inventory->cache->index, stocked->id, stocked->object.stamp);
            ce_index_end(inventory->cache->index);
        }
    }
}

void ce_packs_favour(struct ce_cache *cache, const struct ce_packs *packs)
{
    struct ce_buf names = {0};
    CE_EACH (pack, packs)
        ce_buf_add_bytes(&names, &(*pack)->name, sizeof(*pack)->name);
    ce_index_begin(cache->index, true);
    ce_index_load(cache->index, FAVOURITES, &names);
    ce_buf_truncate(&names, FAVOURITES_LIMIT);
    ce_index_store(cache->index, FAVOURITES, &names);
    ce_index_end(cache->index);
    ce_buf_free(&names);
}

void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack)
{
    struct ce_error err;
    if (!ce_cache_mark(cache, CE_MARKS, suspicion_of(cache->arena, pack), &err))
        ce_log(cache->context, CE_DETAIL, "The damage is not noted: %s", err.message);
}
