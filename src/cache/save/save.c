/* The steps of a save: store the chunks, write the entry, and make sure that no gc was in the way.
 */
#include "cudaenv/cache/save.h"

#include "cache/key/key.h"
#include "cache/key/sources.h"
#include "cache/key/variant.h"
#include "cache/repo/entries.h"
#include "cache/repo/hints.h"
#include "cache/repo/objects.h"
#include "cache/repo/packs.h"
#include "cache/repo/repo.h"
#include "cache/storage/folder.h"
#include "cache/tree/scan.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/core/text.h"
#include "ingest.h"

/* How often a save starts over because packs were taken from under it. */
#define ATTEMPTS 3

struct save {
    struct ce_cache *cache;
    const struct ce_save_request *request;
    struct ce_save_result *result;
    const char *key; /* the request's, or that of a variant */
    struct ce_run_facts run;
    struct ce_entry entry;
    const struct ce_entry *base; /* or NULL */
    const char *superseded;      /* the key of the base, if the entry mostly continues it */
    struct ce_packs fresh;       /* what this save has written */
    struct ce_packs lost;        /* what an attempt has found to be gone */
    uint64_t object_size;
    bool replacing;
};

/* Returns why a signing machine should not leave the entry as it is, or NULL. */
static const char *reason_to_sign(const struct ce_cache *cache, const struct ce_entry *existing)
{
    if (!cache->trust.signing_key)
        return NULL;
    return existing->signing.present ? ce_entry_refusal(cache, existing) : "it is not signed";
}

/* The inputs are read at the first need, since most saves find the key free. */
static bool describe_run(struct save *save, struct ce_error *err)
{
    const struct ce_save_request *request = save->request;
    const struct ce_cache_paths *where = &request->where;
    struct ce_patterns paths;
    if (save->run.command)
        return true;
    if (!ce_patterns_parse_for(save->cache->arena, where, &where->paths, &paths, err))
        return false;
    save->run = (struct ce_run_facts){request->expansion, &request->command, &save->entry.inputs,
                                      ce_location_here(save->cache->context, where, paths.current)};
    return save->entry.inputs.count ||
           ce_inputs_record(save->cache, &where->inputs, &paths, &save->entry.inputs, err);
}

/* Sets `keep` when the slot has an entry that would restore, and `taken` when that is another run's
 * result. A copy of a remote's entry never stands in the way of the local cache's own. */
static bool check_existing(struct save *save, bool *keep, bool *taken, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    const char *key = save->key;
    struct ce_entry existing;
    bool read = ce_entry_read_key(cache, cache->arena, key, &existing, err);
    if (!read && err->kind != CE_INTEGRITY)
        return err->kind == CE_NOT_FOUND;
    save->replacing = true;
    if (read && *existing.copy_of && !cache->remote)
        return true;
    const char *reason = read ? reason_to_sign(cache, &existing) : NULL;
    if (reason) {
        ce_log(cache->context, CE_NOTICE, "saving the entry %s again: %s", key, reason);
        return true;
    }
    bool whole = read && ce_entry_complete(cache, cache->arena, &existing, err) &&
                 ce_entry_check_packs(cache, &existing, err);
    if (!whole && err->kind == CE_INTEGRITY)
        ce_log(cache->context, CE_NOTICE, "the entry %s is damaged; saving it again", key);
    if (!whole)
        return err->kind == CE_INTEGRITY;
    if (!describe_run(save, err))
        return false;
    *taken = save->request->expansion &&
             ce_mismatch_as_result(cache->arena, &save->run, &existing).reason;
    *keep = !*taken && !save->request->renew;
    save->result->entry = existing.info;
    return true;
}

/* The last slot stands for all that is known of this run, so what disagrees there is replaced. */
static bool choose_slot(struct save *save, bool *keep, struct ce_error *err)
{
    bool taken = true;
    for (unsigned slot = 0; taken && slot < CE_VARIANT_SLOTS; slot++) {
        save->key = ce_variant_key(save->cache->arena, &save->run, save->request->key, slot);
        save->replacing = taken = false;
        if (!check_existing(save, keep, &taken, err))
            return false;
    }
    return true;
}

static bool scan(struct save *save, struct ce_error *err)
{
    struct ce_arena *arena = save->cache->arena;
    struct ce_entry *entry = &save->entry;
    size_t labels_size = 0;
    entry->info.key = save->key;
    CE_EACH (label, &save->request->labels)
        CE_PUSH(arena, &entry->info.labels, *label);
    CE_EACH (attribute, &save->request->attributes)
        CE_PUSH(arena, &entry->attributes, *attribute);
    if (!ce_scan_paths(save->cache, &save->request->where, entry, err))
        return false;
    CE_EACH (label, &entry->info.labels)
        labels_size += strlen(label->name) + label->size;
    return labels_size <= CE_LABELS_LIMIT ||
           ce_fail(err, CE_FAILED, "its labels are past the limit of %d bytes", CE_LABELS_LIMIT);
}

static bool store_with(struct save *save, struct ce_chunk_writer *writer,
                       struct ce_stat_cache *stat_cache, struct ce_packs *fresh,
                       struct ce_error *err)
{
    struct ce_entry *entry = &save->entry;
    if (!ce_ingest(save->cache, writer, &entry->tree, stat_cache, &save->result->bytes_read, err))
        return false;
    ce_entry_encode_file_list(save->cache->arena, entry);
    if (entry->list.size > CE_ENTRY_LIMIT)
        return ce_fail(err, CE_FAILED, "the list of files is past the limit of 1 GiB");
    if (save->base && !save->superseded &&
        ce_chunk_writer_new_bytes(writer) <= entry->info.bytes / 2)
        save->superseded = save->base->info.key;
    return ce_chunk_writer_finish(writer, entry, fresh, err);
}

static bool store_chunks(struct save *save, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    struct ce_stat_cache stat_cache;
    struct ce_pack_finder *finder;
    struct ce_packs fresh = {0};
    ce_stat_cache_open(
        cache->index, ce_stat_cache_scope(cache->arena, "outputs", &save->entry.tree), &stat_cache);
    bool ok = ce_pack_finder_new(cache, &save->lost, &finder, err);
    ce_ahead_drop(cache->ahead);
    if (ok) {
        struct ce_chunk_writer *writer =
            ce_chunk_writer_new(cache, finder, &save->entry.tree, save->base, save->request->level);
        ok = store_with(save, writer, &stat_cache, &fresh, err);
        ce_chunk_writer_free(writer);
        ce_pack_finder_free(finder);
    }
    ce_stat_cache_close(&stat_cache, ok && !save->request->where.no_local_copy);
    if (ok && !cache->remote && fresh.count)
        ce_pack_index_add(cache, &fresh);
    CE_EACH (pack, &fresh) {
        save->result->bytes_added += (*pack)->size;
        CE_PUSH(cache->arena, &save->fresh, *pack);
    }
    return ok;
}

/* It is no failure if another save has taken the key meanwhile. */
static bool write_entry(struct save *save, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    struct ce_entry *entry = &save->entry;
    struct ce_buf bytes = {0};
    entry->info.used = entry->info.created = ce_os_now();
    struct ce_digest id = ce_entry_id(entry);
    if (!ce_trust_sign(&cache->trust, &id, &entry->signing, err))
        return false;
    ce_entry_encode(cache->arena, entry, &bytes);
    struct ce_upload upload = ce_entry_upload(cache->arena, entry, &bytes);
    /* A restore key must be able to match the part of a long key that was cut off. */
    const char *unscoped = ce_after_scope(save->key);
    if (unscoped && save->request->expansion && !ce_after(unscoped, save->request->expansion->text))
        upload.full_name = ce_entry_full_name(
            cache->arena, ce_format(cache->arena, "%.*s%s", (int)(unscoped - save->key), save->key,
                                    save->request->expansion->text));
    upload.only_new = !save->replacing;
    save->result->saved = ce_os_check_interrupt(err) && ce_cache_write(cache, &upload, err);
    save->result->entry = entry->info;
    save->result->bytes_added += save->result->saved ? bytes.size : 0;
    save->object_size = bytes.size;
    ce_buf_free(&bytes);
    return save->result->saved || err->kind == CE_EXISTS;
}

struct confirmation {
    struct ce_cache *cache;
    struct ce_marks marks;
    struct ce_packs packs;
    bool *lost;
};

static bool confirm_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct confirmation *confirmation = user;
    struct ce_pack *pack = confirmation->packs.items[index];
    if (ce_marks_find(&confirmation->marks, CE_MARK_DELETING, pack)) {
        confirmation->lost[index] = true;
        return true;
    }
    confirmation->lost[index] = !ce_pack_probe(confirmation->cache, pack, err);
    return !confirmation->lost[index] || err->kind == CE_INTEGRITY;
}

/* Appends to `lost` those packs of a written entry that are gone or are about to be deleted.
 *
 * A gc on another machine marks packs, reads the entries, deletes the packs, and removes its marks.
 * We write the entry, look for marks, and then look for the packs. So either the gc sees our entry,
 * or we see a mark or a missing pack. */
static bool confirm_packs(struct ce_cache *cache, const struct ce_entry *entry,
                          struct ce_packs *lost, struct ce_error *err)
{
    struct confirmation confirmation = {.cache = cache,
                                        .packs = ce_packs_of(cache->arena, &entry->frames)};
    size_t count = confirmation.packs.count;
    confirmation.lost = CE_NEW(cache->arena, bool, count);
    bool ok = ce_marks_list(cache, &confirmation.marks, err) &&
              ce_parallel(ce_cache_workers(cache), count, confirm_pack, &confirmation, err);
    ce_marks_free(&confirmation.marks);
    for (size_t i = 0; i < count; i++)
        if (confirmation.lost[i])
            CE_PUSH(cache->arena, lost, confirmation.packs.items[i]);
    return ok;
}

/* What follows the entry on a remote. The hints may be wrong, so they need not wait until its packs
 * are confirmed. */
enum {
    CONFIRM_PACKS,
    PUBLISH_BASE,
    ADD_TO_INDEX,
    FOLLOW_UPS,
};

static bool follow_up(void *user, size_t task, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct save *save = user;
    if (task == PUBLISH_BASE)
        ce_bases_publish(save->cache, &save->entry, save->superseded);
    else if (task == ADD_TO_INDEX)
        ce_remote_index_add(save->cache, &save->entry, save->object_size, &save->fresh);
    return task != CONFIRM_PACKS || confirm_packs(save->cache, &save->entry, &save->lost, err);
}

/* Sets `done` unless another attempt is called for. */
static bool attempt(struct save *save, bool *done, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    struct ce_storage *storage = cache->storage;
    const char *name = ce_entry_name(cache->arena, save->key);
    bool only_new = !save->replacing && !storage->reservation_expired;
    *done = true;
    if (storage->reserve && !storage->reserve(storage, name, only_new, err))
        return err->kind == CE_EXISTS;
    if (!store_chunks(save, err) || !write_entry(save, err)) {
        *done = !storage->reservation_expired;
        if (*done)
            return false;
        ce_log(cache->context, CE_STATUS, "The remote has dropped the upload; starting it again");
        return true;
    }
    if (!save->result->saved || !cache->remote || storage->packs_go_with_entries)
        return true;
    size_t lost_before = save->lost.count;
    if (!ce_parallel(FOLLOW_UPS, FOLLOW_UPS, follow_up, save, err))
        return false;
    *done = save->lost.count == lost_before;
    if (!*done) {
        ce_log(cache->context, CE_STATUS,
               "Packs that this entry would use are being removed; storing their chunks again");
        struct ce_entry *written = CE_NEW(cache->arena, struct ce_entry, 1);
        *written = save->entry;
        save->base = written;
        save->replacing = true;
    }
    return true;
}

static bool has_public_modes(const struct ce_tree *tree)
{
    CE_EACH (node, tree) {
        uint32_t rights = ce_node_is_folder(node) ? CE_ALL_READ | CE_ALL_ENTER : CE_ALL_READ;
        if (!node->target && (node->mode & rights) != rights)
            return false;
    }
    return true;
}

static bool all_can_enter(struct ce_arena *arena, const char *folder)
{
    for (const char *child = ""; !ce_equal(folder, child);
         folder = ce_path_parent(arena, child = folder))
        if (!ce_path_grants(folder, CE_ALL_ENTER))
            return false;
    return true;
}

/* A walk follows the links that a pattern spells out, which may lead into a private folder. So the
 * way is checked to each root, and to each folder that a pattern passes through. */
static bool all_can_reach(struct ce_arena *arena, const struct ce_tree *tree,
                          const struct ce_strings *patterns)
{
    CE_EACH (node, tree) {
        bool named = node->parent == CE_NO_NODE;
        CE_EACH (pattern, patterns)
            named = named || (*pattern[0] != '!' && strstr(*pattern, node->name));
        if (named &&
            !all_can_enter(arena, ce_path_parent(arena, ce_resolve_path(arena, node->path))))
            return false;
    }
    return true;
}

/* Other users may restore from a local cache that they cannot write, as from that of a site's home.
 * They get the entries whose files and inputs they could have read where those are. */
static void release_if_public(struct ce_cache *cache, const struct ce_entry *entry,
                              const struct ce_packs *fresh)
{
    struct ce_arena *arena = cache->arena;
    if (cache->remote || !ce_path_grants(cache->root, CE_ALL_ENTER) ||
        !has_public_modes(&entry->tree) || !has_public_modes(&entry->inputs) ||
        !all_can_reach(arena, &entry->tree, &entry->patterns) ||
        !all_can_reach(arena, &entry->inputs, &(struct ce_strings){0}))
        return;
    const char *name = ce_entry_name(arena, entry->info.key);
    ce_packs_release(cache, fresh);
    ce_local_release_file(ce_cache_path(cache, ce_object_name(arena, CE_ENTRIES, name)));
}

static void mark_copied_frames(const struct save *save)
{
    CE_EACH (frame, &save->entry.frames)
        CE_EACH (pack, &save->fresh)
            frame->is_copied |= *pack == frame->pack && !save->cache->copy_missed;
}

/* Nothing here is needed for the entry to restore, so failures are ignored. */
static void announce(struct save *save)
{
    struct ce_cache *cache = save->cache;
    const struct ce_entry *entry = &save->entry;
    if (save->replacing)
        ce_entry_remove_hidden(cache, entry->info.key);
    release_if_public(cache, entry, &save->fresh);
    if (cache->local) {
        ce_base_remember(cache, entry);
        mark_copied_frames(save);
        ce_entry_keep_copy(cache, entry);
    }
}

/* "cache run" has watched its own build, and an archive was built elsewhere. */
static bool is_outdated(struct save *save)
{
    const struct ce_save_request *request = save->request;
    const char *edited =
        request->expansion && !request->command.count && !request->where.unpacked
            ? ce_sources_unbuilt_edit(save->cache, request->expansion, &save->entry.tree)
            : NULL;
    if (edited)
        save->result->declined = ce_format(
            save->cache->arena, "%s has changed since the restore, and no output is newer", edited);
    return edited;
}

/* Starts the requests that nearly every save makes before it stores anything. */
static void read_ahead(const struct save *save)
{
    struct ce_cache *cache = save->cache;
    const struct ce_cache_paths *where = &save->request->where;
    struct ce_patterns patterns;
    struct ce_strings texts = {0};
    struct ce_error ignored;
    if (!ce_cache_has_remote_index(cache) ||
        !ce_patterns_parse_for(cache->arena, where, &where->paths, &patterns, &ignored))
        return;
    CE_EACH (pattern, &patterns)
        CE_PUSH(cache->arena, &texts, pattern->text);
    if (!save->replacing)
        ce_entry_read_v1_ahead(cache, save->key);
    ce_bases_read_ahead(cache, &texts);
    ce_ahead_start_list(cache->ahead, CE_MARKS, "");
}

static bool save_entry(struct save *save, struct ce_error *err)
{
    struct ce_cache *cache = save->cache;
    bool keep = false, done = false;
    read_ahead(save);
    if (!save->replacing && !choose_slot(save, &keep, err))
        return false;
    if (keep)
        return true;
    if (!scan(save, err))
        return false;
    if (is_outdated(save))
        return true;
    if (cache->remote && !ce_base_load(cache, &save->entry, &save->base, err))
        return false;
    for (unsigned i = 0; !done && i < ATTEMPTS; i++)
        if (!attempt(save, &done, err))
            return false;
    if (done && save->result->saved)
        announce(save);
    if (done || !save->lost.count)
        return done;
    return ce_entry_delete(cache, ce_entry_name(cache->arena, save->key), err) &&
           ce_fail(err, CE_FAILED, "its packs keep being removed");
}

bool ce_cache_save(struct ce_cache *cache, const struct ce_save_request *request,
                   struct ce_save_result *result, struct ce_error *err)
{
    cache = ce_cache_view(cache, &request->where);
    struct save save = {.cache = cache,
                        .request = request,
                        .result = result,
                        .key = request->key,
                        .replacing = request->replace};
    if (request->outputs)
        save.entry.tree = *request->outputs;
    if (request->inputs)
        save.entry.inputs = *request->inputs;
    struct ce_lock lock = {0};
    *result = (struct ce_save_result){.entry.key = request->key};
    bool ok = ce_cache_check_writable(cache, err) && ce_cache_enter(cache, false, &lock, err) &&
              save_entry(&save, err);
    ce_ahead_drop(cache->ahead);
    ce_lock_release(&lock);
    if (ok && !result->declined && !request->where.no_local_copy && !request->where.unpacked)
        ce_recent_note(cache, save.key);
    if (ok && result->saved)
        ce_cache_keep_within_limit(cache, save.key);
    return ok || (err->kind != CE_INTERRUPTED && ce_wrap(err, "cannot save %s", request->key));
}
