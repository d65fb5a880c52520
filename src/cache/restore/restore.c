/* Choosing an entry, and taking it through the steps of a restore. */
#include "restore.h"

#include "cache/repo/entries.h"
#include "cache/repo/inventory.h"
#include "cache/repo/local_copy.h"
#include "cache/tree/inputs.h"
#include "cache/tree/walk.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define TARGET_LOCKS 256

enum hold {
    FREE,
    SHARED,
    EXCLUSIVE
};

/* Restores whose targets overlap take turns: each locks its roots, and shares the locks of the
 * folders above them. Paths are hashed to a fixed set of locks, which are taken in order. */
static bool lock_targets(struct ce_restore *restore, struct ce_lock *locks, struct ce_error *err)
{
    enum hold holds[TARGET_LOCKS] = {FREE};
    for (size_t i = 0; i < restore->entry.tree.count; i++) {
        const char *path = restore->steps[i].place, *child = "";
        for (; restore->entry.tree.items[i].parent == CE_NO_NODE && !ce_equal(path, child);
             path = ce_path_parent(restore->arena, child = path)) {
            enum hold *hold = &holds[ce_sha256_of(path, strlen(path)).bytes[0]];
            *hold = !*child || *hold == EXCLUSIVE ? EXCLUSIVE : SHARED;
        }
    }
    for (size_t i = 0; i < TARGET_LOCKS; i++) {
        const char *path =
            holds[i]
                ? ce_cache_path(restore->cache, ce_format(restore->arena, "locks/target-%02zx", i))
                : NULL;
        if (path &&
            !ce_lock_take(restore->cache->context, path, holds[i] == SHARED, "another restore",
                          &locks[i], err) &&
            err->kind != CE_DENIED)
            return false;
    }
    return true;
}

static void remove_stages(struct ce_restore *restore)
{
    CE_EACH (stage, &restore->stages)
        ce_remove_tree_quietly(stage->path);
}

static bool write_target(struct ce_restore *restore, struct ce_error *err)
{
    ce_restore_clear_stages(restore);
    if (ce_restore_stage(restore, err) && ce_restore_commit(restore, err)) {
        remove_stages(restore);
        ce_journal_close_folders(&restore->journal);
        return ce_restore_stamp(restore, true, err);
    }
    /* The stages hold what was replaced, so they go only once that is back. */
    if (!ce_journal_undo_moves(&restore->journal)) {
        ce_log(restore->cache->context, CE_NOTICE,
               "the target could not be put back as it was; the next restore completes it");
        return false;
    }
    remove_stages(restore);
    ce_journal_undo_rest(&restore->journal);
    return false;
}

static bool restore_files(struct ce_restore *restore, struct ce_error *err)
{
    const struct ce_tree *tree = &restore->entry.tree;
    const char *scope = ce_stat_cache_scope(restore->arena, "outputs", tree);
    struct ce_digest digest = ce_sha256_of(scope, strlen(scope));
    restore->stage_name =
        ce_format(restore->arena, CE_STAGE_PREFIX "%.12s", ce_digest_hex(&digest).text);
    ce_stat_cache_open(restore->cache->index, scope, &restore->stamps);
    bool ok = ce_inputs_record(restore->cache, &restore->request->where.inputs, &restore->saved,
                               &restore->inputs, err) &&
              ce_restore_plan(restore, err) && ce_restore_find_extras(restore, err) &&
              write_target(restore, err);
    if (ok)
        ce_windows_remember_metadata(restore);
    if (ok && restore->inputs.count && *restore->entry.folder &&
        !ce_equal(restore->entry.folder, restore->allowed.current))
        ce_log(restore->cache->context, CE_NOTICE,
               "it was saved in %s, and build files that name that folder would build from there",
               restore->entry.folder);
    for (size_t i = 0; ok && i < tree->count; i++)
        if (tree->items[i].kind == CE_NODE_FILE && restore->steps[i].settled)
            ce_stat_cache_add(&restore->stamps, &restore->steps[i].stamp, tree->items[i].extents,
                              tree->items[i].extent_count);
    ce_stat_cache_close(&restore->stamps, ok && !restore->request->where.no_local_copy);
    return ok;
}

static bool look_up_only(struct ce_restore *restore, struct ce_error *err)
{
    struct ce_inventory inventory;
    bool whole;
    bool ok = ce_inventory_take(restore->cache, &inventory, err) &&
              ce_inventory_has(&inventory, &restore->entry, &whole, err);
    ce_inventory_free(&inventory);
    return ok && (whole || ce_fail(err, CE_INTEGRITY, "a pack is missing or has wrong bytes"));
}

static bool restore_entry(struct ce_restore *restore, struct ce_error *err)
{
    if (restore->request->lookup_only)
        return look_up_only(restore, err);
    if (!ce_patterns_parse(restore->arena, restore->request->where.folder, &restore->entry.patterns,
                           &restore->saved, err))
        return err->kind == CE_USAGE && ce_fail(err, CE_INTEGRITY, "its paths are malformed");
    struct ce_lock *locks = CE_NEW(restore->arena, struct ce_lock, TARGET_LOCKS);
    bool ok = ce_restore_check_paths(restore, err) && ce_windows_check_names(restore, err) &&
              lock_targets(restore, locks, err) && restore_files(restore, err);
    for (size_t i = 0; i < TARGET_LOCKS; i++)
        ce_lock_release(&locks[i]);
    return ok;
}

static void note_remote_restore(struct ce_restore *restore, const struct ce_buf *bytes)
{
    if (!restore->cache->local || restore->request->lookup_only)
        return;
    ce_packs_favour(restore->cache, &restore->entry.packs);
    ce_local_keep_entry(restore->cache, &restore->entry, bytes, restore->frames_kept);
}

/* Leaves the result without a key when the entry is absent or damaged. */
static bool try_key(const struct ce_restore *common, struct ce_cache *cache, const char *key,
                    struct ce_error *err)
{
    struct ce_restore restore = *common;
    struct ce_lock lock = {0};
    struct ce_buf bytes = {0};
    restore.cache = cache;
    *restore.result = (struct ce_restore_result){0};
    bool loaded = ce_cache_enter(cache, false, &lock, err) &&
                  ce_entry_read(cache, restore.arena, ce_entry_name(restore.arena, key),
                                &restore.entry, &bytes, err);
    bool ok = loaded && restore_entry(&restore, err);
    if (ok) {
        ce_entry_touch(cache, key);
        note_remote_restore(&restore, &bytes);
        restore.result->entry = restore.entry.info;
        restore.result->exact = ce_equal(key, restore.request->key);
    }
    ce_lock_release(&lock);
    ce_buf_free(&bytes);
    if (ok || (!loaded && err->kind == CE_NOT_FOUND))
        return true;
    if (err->kind != CE_INTEGRITY)
        return err->kind != CE_INTERRUPTED && ce_wrap(err, "cannot restore %s", key);
    *restore.result = (struct ce_restore_result){0};
    ce_log(cache->context, CE_NOTICE,
           "the entry %s is damaged, and is passed over until a save replaces it: %s", key,
           err->message);
    return true;
}

static bool try_prefix(const struct ce_restore *common, struct ce_cache *cache, const char *prefix,
                       struct ce_strings *tried, struct ce_error *err)
{
    const char *key = "";
    while (key && !common->result->entry.key) {
        if (!ce_entries_newest(cache, prefix, tried, &key, err) ||
            (key && !try_key(common, cache, key, err)))
            return false;
        if (key)
            CE_PUSH(common->arena, tried, key);
    }
    return true;
}

bool ce_cache_restore(struct ce_cache *cache, const struct ce_restore_request *request,
                      struct ce_restore_result *result, struct ce_error *err)
{
    cache = ce_cache_view(cache, &request->where);

    struct ce_arena *arena = cache->arena;
    struct ce_restore common = {
        .arena = arena, .request = request, .result = result, .journal.arena = arena};
    struct ce_strings tried = ce_words(arena, request->key, ""),
                      paths = request->where.paths.count ? request->where.paths
                                                         : ce_words(arena, ".", "");
    *result = (struct ce_restore_result){0};
    bool ok = ce_patterns_parse(arena, request->where.folder, &paths, &common.allowed, err) &&
              try_key(&common, cache, request->key, err);
    CE_EACH (prefix, &request->prefixes)
        ok = ok && try_prefix(&common, cache, *prefix, &tried, err);
    if (ok && cache->remote && result->bytes_written)
        ce_cache_keep_within_limit(cache, NULL);
    return ok;
}
