/* The packs that a storage has, and which of them may be relied on. For one thread at a time. */
#ifndef CUDAENV_CACHE_REPO_INVENTORY_H
#define CUDAENV_CACHE_REPO_INVENTORY_H

#include "cache/format/entry.h"
#include "cudaenv/base/map.h"
#include "packs.h"

struct ce_listed_pack {
    struct ce_pack pack;
    struct ce_object object;
    int64_t id;           /* in the index, or 0 */
    uint64_t sound_stamp; /* as the index has it */
    bool suspect;         /* a reader found damage in it */
    bool doomed;          /* a gc is about to delete it */
    bool opened;          /* its table is read, or is unreadable */
    bool examined;        /* each frame's `damaged` is known */
    bool favoured;        /* this machine restored from it */
    bool taken;           /* for whoever uses the inventory */
};

struct ce_inventory {
    struct ce_cache *cache;
    struct ce_listed_pack *items;
    size_t count;
    struct ce_map by_name;
    struct ce_objects marks;
    bool trusting; /* ce_inventory_has reads only packs that are marked */
    struct {
        CE_VECTOR(int64_t);
    } gone; /* the ids of packs that only the index has */
};

/* Lists the marks and then the packs. A gc deletes in the other order, so a pack that is listed
 * without a mark is not one that it was deleting. */
bool ce_inventory_take(struct ce_cache *cache, struct ce_inventory *inventory,
                       struct ce_error *err);
void ce_inventory_free(struct ce_inventory *inventory);
struct ce_listed_pack *ce_inventory_find(const struct ce_inventory *inventory,
                                         const struct ce_digest *name);

/* Reads the pack's table; one that is damaged leaves it without frames. */
bool ce_inventory_open(struct ce_inventory *inventory, struct ce_listed_pack *stocked,
                       struct ce_error *err);
/* Also reads its frames, unless nothing suggests damage: no mark, and no write since the last time.
 */
bool ce_inventory_examine(struct ce_inventory *inventory, struct ce_listed_pack *stocked,
                          struct ce_error *err);
/* Whether the entry's frames are all there, as far as that can be told without reading sound packs.
 */
bool ce_inventory_has(struct ce_inventory *inventory, const struct ce_entry *entry, bool *whole,
                      struct ce_error *err);
/* Brings the index up to date with the packs, or with `fresh` only with those, which this process
 * wrote. */
bool ce_inventory_index(struct ce_inventory *inventory, const struct ce_packs *fresh,
                        struct ce_error *err);
/* Spares later runs the examination of packs that this one found sound. */
void ce_inventory_note_sound(struct ce_inventory *inventory);

/* Makes this machine's later saves look in these packs, however many newer ones a remote has. */
void ce_packs_favour(struct ce_cache *cache, const struct ce_packs *packs);
/* Makes later saves, on any machine, read the pack before they rely on it. */
void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack);
#define CE_MARK_SUSPECT "suspect-"
#define CE_MARK_DELETING "doomed-"

#endif
