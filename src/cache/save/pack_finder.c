#include "pack_finder.h"

#include "cache/repo/hints.h"
#include "cache/repo/index.h"

/* This bounds the requests of one save, whatever the samples say. */
#define REMOTE_TABLE_LIMIT 256

/* A pack that was guessed. `pack` comes first, so a pointer to it is one to the whole. */
struct guess {
    struct ce_pack pack;
    uint64_t fingerprint; /* of its local file, when that was last known to be right */
    bool examined;        /* This save has found its bytes right under a new fingerprint. */
};

struct ce_pack_finder {
    struct ce_cache *cache;
    struct ce_marks marks;
    struct ce_map lost;
    struct ce_map seen; /* the names of packs that are not to be guessed */
    struct {
        CE_VECTOR(struct guess *);
    } guesses;
    struct ce_map samples; /* from the short digest of a chunk to the sample of its pack */
    _Atomic bool can_guess;
};

/* An empty index may have been deleted, so it is filled from the packs. */
static bool open_local_index(struct ce_pack_finder *finder, struct ce_error *err)
{
    struct ce_cache *cache = finder->cache;
    if (ce_index_is_empty(cache->index) && !ce_pack_index_update(cache, err))
        return false;
    finder->can_guess = !ce_index_is_empty(cache->index);
    return true;
}

bool ce_pack_finder_new(struct ce_cache *cache, const struct ce_packs *lost,
                        struct ce_pack_finder **made, struct ce_error *err)
{
    struct ce_pack_finder *finder = *made = CE_NEW(cache->arena, struct ce_pack_finder, 1);
    finder->cache = cache;
    if ((!cache->remote && !open_local_index(finder, err)) ||
        !ce_marks_list(cache, &finder->marks, err))
        return false;
    CE_EACH (pack, lost)
        ce_map_insert(&finder->lost, &(*pack)->name, sizeof(*pack)->name, *pack);
    if (!cache->remote)
        ce_index_begin(cache->index, false);
    return true;
}

void ce_pack_finder_free(struct ce_pack_finder *finder)
{
    struct ce_index *index = finder->cache->index;
    if (!finder->cache->remote)
        ce_index_end(index);
    CE_EACH (guess, &finder->guesses)
        if ((*guess)->examined)
            ce_index_set_fingerprint(index, &(*guess)->pack, (*guess)->fingerprint);
    ce_marks_free(&finder->marks);
    ce_map_free(&finder->seen);
    ce_map_free(&finder->lost);
    ce_map_free(&finder->samples);
}

bool ce_pack_finder_adopt(struct ce_pack_finder *finder, const struct ce_pack *pack)
{
    struct ce_cache *cache = finder->cache;
    struct ce_storage *storage = cache->storage;
    ce_map_insert(&finder->seen, &pack->name, sizeof pack->name, pack);
    return !ce_marks_forbid(&finder->marks, pack) &&
           !ce_map_find(&finder->lost, &pack->name, sizeof pack->name) &&
           (!storage->can_reuse || storage->can_reuse(storage, ce_pack_object(cache->arena, pack)));
}

static bool look_up(struct ce_pack_finder *finder, const struct ce_digest *chunk,
                    struct ce_pack *pack)
{
    if (!finder->can_guess)
        return false;
    if (!finder->cache->remote)
        return ce_index_guess(finder->cache->index, chunk, pack);
    if (finder->guesses.count >= REMOTE_TABLE_LIMIT)
        return false;
    uint64_t short_digest = ce_short_digest(chunk);
    const struct ce_pack_sample *sample =
        ce_map_find(&finder->samples, &short_digest, sizeof short_digest);
    if (sample)
        *pack = (struct ce_pack){.name = sample->name, .size = sample->size};
    return sample;
}

struct ce_pack *ce_pack_finder_guess(struct ce_pack_finder *finder, const struct ce_digest *chunk)
{
    struct ce_cache *cache = finder->cache;
    struct ce_pack pack;
    if (!look_up(finder, chunk, &pack) || ce_map_find(&finder->seen, &pack.name, sizeof pack.name))
        return NULL;
    struct guess *guess = CE_NEW(cache->arena, struct guess, 1);
    guess->pack = pack;
    if (!ce_pack_finder_adopt(finder, &guess->pack))
        return NULL;
    if (!cache->remote)
        guess->fingerprint = ce_index_fingerprint(cache->index, &pack);
    CE_PUSH(cache->arena, &finder->guesses, guess);
    return &guess->pack;
}

/* A local pack whose file has been written to is read whole before a save relies on it. */
static bool examine_if_changed(struct ce_cache *cache, struct guess *guess, struct ce_error *err)
{
    uint64_t fingerprint = ce_pack_fingerprint(cache, &guess->pack);
    if (fingerprint == guess->fingerprint)
        return true;
    guess->fingerprint = fingerprint;
    guess->examined = ce_pack_check_frames(cache, &guess->pack, &guess->pack.frames, err);
    if (!guess->examined && err->kind == CE_INTEGRITY)
        ce_pack_suspect(cache, &guess->pack);
    return guess->examined;
}

bool ce_pack_finder_open(struct ce_pack_finder *finder, struct ce_pack *pack, struct ce_error *err)
{
    struct ce_cache *cache = finder->cache;
    if (ce_pack_read_table(cache, cache->arena, pack, err) &&
        (cache->remote || examine_if_changed(cache, (struct guess *)pack, err)))
        return true;
    pack->frames.count = 0;
    return err->kind == CE_INTEGRITY || err->kind == CE_UNSUPPORTED;
}

bool ce_pack_finder_read_samples(struct ce_pack_finder *finder, struct ce_error *err)
{
    struct ce_index_file index;
    if (!ce_remote_index_read_recent(finder->cache, &index, err))
        return false;
    CE_EACH (sample, &index.packs)
        CE_EACH (chunk, &sample->chunks)
            ce_map_insert(&finder->samples, chunk, sizeof *chunk, sample);
    finder->can_guess = true;
    return true;
}
