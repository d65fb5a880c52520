/* Listing, describing, verifying and removing entries. */
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"
#include "entries.h"
#include "hints.h"
#include "objects.h"

/* Up to this many headers cost no more to read than the remote's index would. */
#define FEW_ENTRIES 16

/* Gives an item for each object, from the remote's index or else from the object's header. */
static bool describe(struct ce_cache *cache, const struct ce_objects *objects,
                     struct ce_entry_info *infos, struct ce_error *err)
{
    struct ce_remote_index index = {0};
    struct ce_objects unknown = {0};
    struct ce_entry_info *headers;
    bool ok = objects->count <= FEW_ENTRIES || ce_remote_index_read(cache, &index, err);
    for (size_t i = 0; i < objects->count; i++) {
        const struct ce_entry_summary *summary = ce_remote_index_find(&index, &objects->items[i]);
        if (summary)
            infos[i] = summary->info;
        else
            CE_PUSH(cache->arena, &unknown, objects->items[i]);
    }
    ce_remote_index_free(&index);
    if (!ok || !ce_entry_read_headers(cache, unknown.items, unknown.count, &headers, err))
        return false;
    for (size_t i = 0; i < objects->count; i++)
        if (!infos[i].key)
            infos[i] = *headers++;
    return true;
}

/* The fallback may have a key too. Only the newest counts. */
static void drop_shadowed(struct ce_entry_infos *entries)
{
    struct ce_map keys = {0};
    size_t kept = 0;
    CE_EACH (entry, entries)
        if (entry->problem || !ce_map_add(&keys, entry->key, entry->key))
            entries->items[kept++] = *entry;
    entries->count = kept;
    ce_map_free(&keys);
}

bool ce_cache_list(struct ce_cache *cache, const char *prefix, struct ce_entry_infos *entries,
                   struct ce_error *err)
{
    struct ce_objects objects;
    int64_t *used;
    *entries = (struct ce_entry_infos){0};
    if (!ce_entries_list(cache, prefix, &objects, err) ||
        !ce_entries_last_uses(cache, prefix, &objects, &used, err))
        return false;
    struct ce_entry_info *infos = CE_NEW(cache->arena, struct ce_entry_info, objects.count);
    if (!describe(cache, &objects, infos, err))
        return false;
    for (size_t i = 0; i < objects.count; i++) {
        infos[i].used = CE_MAX(used[i], infos[i].created);
        infos[i].labels = (struct ce_attributes){0};
        if (infos[i].key && ce_after(infos[i].key, prefix))
            CE_PUSH(cache->arena, entries, infos[i]);
    }
    CE_SORT(entries, ce_entry_compare_newest_first);
    drop_shadowed(entries);
    return true;
}

/* An entry that was saved to the local cache itself is another one, and stays. */
static void remove_copy(struct ce_cache *cache, const char *key, bool *removed)
{
    const char *name = ce_entry_name(cache->arena, key);
    struct ce_error ignored;
    struct ce_entry copy;
    if (cache->local && ce_entry_read_object(cache->local, cache->arena, name, &copy, &ignored) &&
        ce_equal(copy.copy_of, cache->remote_id))
        ce_entry_remove(cache->local, key, removed, &ignored);
}

bool ce_cache_remove(struct ce_cache *cache, const char *key, struct ce_error *err)
{
    struct ce_lock lock = {0};
    bool removed = false;
    bool ok = ce_cache_check_writable(cache, err) && ce_cache_enter(cache, false, &lock, err) &&
              ce_entry_remove(cache, key, &removed, err);
    if (ok)
        remove_copy(cache, key, &removed);
    ce_lock_release(&lock);
    if (!ok || removed)
        return ok;
    struct ce_entry entry;
    if (cache->fallback && ce_entry_read_key(cache, cache->arena, key, &entry, err))
        return ce_fail(err, CE_DENIED, "the entry %s is in the read-only CUDAENV_HOME", key);
    return ce_entry_fail_absent(key, err);
}

static const char *signer_of(struct ce_arena *arena, const struct ce_entry *entry)
{
    const struct ce_signing *signing = &entry->signing;
    struct ce_digest id = ce_entry_id(entry);
    bool valid = signing->present &&
                 ce_signature_is_valid(&signing->signer, &id, sizeof id, &signing->signature);
    return valid ? ce_public_key_text(arena, &signing->signer) : NULL;
}

bool ce_cache_show(struct ce_cache *cache, const char *key, struct ce_entry_details *shown,
                   struct ce_error *err)
{
    static const char *const types[] = {"folder", "folder", "file", "symlink", "hardlink"};
    struct ce_entry entry;
    if (!ce_entry_load_unverified(cache, cache->arena, key, &entry, err))
        return false;
    *shown = (struct ce_entry_details){
        .entry = entry.info, .signer = signer_of(cache->arena, &entry), .paths = entry.patterns};
    ce_tree_set_stored_paths(cache->arena, &entry.tree);
    CE_EACH (node, &entry.tree) {
        const char *target =
            node->kind == CE_NODE_HARDLINK ? entry.tree.items[node->original].path : node->target;
        if (node->kind != CE_NODE_ANCESTOR)
            CE_PUSH(cache->arena, &shown->files,
                    (struct ce_entry_file){node->path, types[node->kind], target, node->mode,
                                           node->state.size});
    }
    CE_EACH (node, &entry.inputs)
        shown->inputs += node->kind == CE_NODE_FILE;
    return true;
}

/* Reads every byte of entries, and checks the digest of each chunk. */

struct verification {
    struct ce_cache *cache;
    struct ce_entry entry;
    struct ce_frame_reader *readers;
    struct ce_progress_meter meter;
};

static bool verify_frame(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    struct verification *verification = user;
    const struct ce_frame *frame = &verification->entry.frames.items[index];
    if (!ce_frame_read(verification->cache, &verification->readers[worker], frame, err)) {
        if (err->kind == CE_INTEGRITY)
            ce_pack_suspect(verification->cache, frame->pack);
        return false;
    }
    ce_meter_add(&verification->meter, frame->size);
    return true;
}

/* Sets `moved` when a gc has repacked the entry under the verification. */
static bool verify_once(struct ce_cache *cache, struct ce_entry_info *info, bool *moved,
                        struct ce_error *err)
{
    struct ce_cache without_copies = *cache;
    struct ce_arena arena = {0};
    unsigned workers = ce_cache_workers(cache);
    struct verification verification = {.cache = cache,
                                        .readers = CE_NEW(&arena, struct ce_frame_reader, workers),
                                        .meter = {.context = cache->context, .name = "verifying"}};
    struct ce_entry *entry = &verification.entry;
    without_copies.local = NULL;
    bool ok = ce_entry_load_unverified(&without_copies, &arena, info->key, entry, err);
    *moved = false;
    if (ok) {
        info->problem = ce_entry_refusal(cache, entry);
        info->untrusted = info->problem;
        if (!cache->trust.keys.count)
            ce_entry_expect_chunks(&arena, entry);
        verification.meter.total = entry->info.stored;
        ok = ce_parallel(workers, entry->frames.count, verify_frame, &verification, err);
        ce_meter_end(&verification.meter);
        *moved = !ok && err->kind == CE_INTEGRITY && ce_entry_has_moved(cache, entry);
    }
    for (unsigned i = 0; i < workers; i++)
        ce_frame_reader_free(&verification.readers[i]);
    ce_arena_free(&arena);
    return ok;
}

static bool verify_entry(struct ce_cache *cache, struct ce_entry_info *info, struct ce_error *err)
{
    bool moved = true, ok = false;
    while (moved)
        ok = verify_once(cache, info, &moved, err);
    if (!ok && err->kind == CE_INTEGRITY) {
        info->problem = ce_copy(cache->arena, err->message);
        info->untrusted = false;
    }
    return ok || err->kind == CE_INTEGRITY;
}

bool ce_cache_verify(struct ce_cache *cache, const char *key, struct ce_entry_infos *entries,
                     struct ce_error *err)
{
    struct ce_lock lock = {0};
    *entries = (struct ce_entry_infos){0};
    if (key)
        CE_PUSH(cache->arena, entries, (struct ce_entry_info){.key = key});
    bool ok =
        ce_cache_enter(cache, false, &lock, err) && (key || ce_cache_list(cache, "", entries, err));
    CE_EACH (entry, entries)
        ok = ok && (entry->problem || verify_entry(cache, entry, err) ||
                    (!key && err->kind == CE_NOT_FOUND));
    ce_lock_release(&lock);
    return ok;
}
