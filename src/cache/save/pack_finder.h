/* Finds the stored packs that may hold a chunk, without a listing. The local cache
 * has an index of all its chunks, and a remote's index has a sample of each pack. */
#ifndef CUDAENV_CACHE_SAVE_PACK_FINDER_H
#define CUDAENV_CACHE_SAVE_PACK_FINDER_H

#include "cache/repo/packs.h"

struct ce_pack_finder;

/* `lost` are packs that an earlier attempt found to be gone. The finder holds a transaction of the
 * cache's index until it is freed. */
bool ce_pack_finder_new(struct ce_cache *cache, const struct ce_packs *lost,
                        struct ce_pack_finder **finder, struct ce_error *err);
void ce_pack_finder_free(struct ce_pack_finder *finder);

/* These two never use the network, and only one thread at a time may call them. */

/* Returns whether a new entry may refer to the pack. No guess names it afterwards. */
bool ce_pack_finder_adopt(struct ce_pack_finder *finder, const struct ce_pack *pack);
/* Returns a pack that may hold the chunk and has not been returned before, or NULL. */
struct ce_pack *ce_pack_finder_guess(struct ce_pack_finder *finder, const struct ce_digest *chunk);

/* These two read from the storage, and may run beside any other call. */

/* Reads the table of a guessed pack. One that is missing or damaged is left without frames. */
bool ce_pack_finder_open(struct ce_pack_finder *finder, struct ce_pack *pack, struct ce_error *err);
/* Reads a remote's samples, without which it gives no guesses. It may be called once. */
bool ce_pack_finder_read_samples(struct ce_pack_finder *finder, struct ce_error *err);

#endif
