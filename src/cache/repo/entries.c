#include "entries.h"

#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"
#include "index.h"
#include "objects.h"

/* How often a load starts again because a gc has repacked the entry meanwhile. */
#define LOAD_ATTEMPTS 3
#define FRAMES_AHEAD 8

struct list_reading {
    struct ce_cache *cache;
    const struct ce_entry *entry;
    char *bytes;
    struct {
        CE_VECTOR(uint32_t);
    } frames; /* those that hold a part of the list */
};

static bool read_through_copy(struct ce_cache *cache, struct ce_frame_reader *reader,
                              struct ce_frame *frame, struct ce_error *err)
{
    frame->is_copied = ce_local_fetch(cache, frame, frame, &reader->packed) &&
                       ce_frame_unpack(reader, frame, reader->packed.data, err);
    if (frame->is_copied)
        return true;
    if (!ce_frame_read(cache, reader, frame, err)) {
        if (err->kind == CE_INTEGRITY)
            ce_pack_suspect(cache, frame->pack);
        return false;
    }
    frame->is_copied = ce_local_keep_frames(cache, frame, &reader->packed);
    return true;
}

static bool read_list_frame(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct list_reading *reading = user;
    const struct ce_file_list *list = &reading->entry->list;
    uint32_t number = reading->frames.items[index];
    struct ce_frame_reader reader = {0};
    bool ok =
        read_through_copy(reading->cache, &reader, &reading->entry->frames.items[number], err);
    for (uint64_t i = 0, at = 0; ok && i < list->chunk_count; at += list->chunks[i++].size)
        if (list->chunks[i].frame == number)
            memcpy(reading->bytes + at, reader.raw.data + list->chunks[i].offset,
                   list->chunks[i].size);
    ce_frame_reader_free(&reader);
    return ok;
}

static bool find_list_frames(struct ce_arena *arena, struct ce_entry *entry,
                             struct list_reading *reading, struct ce_error *err)
{
    if (!ce_entry_locate_file_list(entry, err))
        return false;
    bool *wanted = CE_NEW(arena, bool, entry->frames.count);
    for (uint32_t i = 0; i < entry->list.chunk_count; i++) {
        uint32_t number = entry->list.chunks[i].frame;
        if (!wanted[number])
            CE_PUSH(arena, &reading->frames, number);
        wanted[number] = true;
    }
    return true;
}

static bool read_list(struct ce_cache *cache, struct ce_arena *arena, struct ce_entry *entry,
                      struct ce_error *err)
{
    struct list_reading reading = {.cache = cache, .entry = entry};
    if (!find_list_frames(arena, entry, &reading, err))
        return false;
    entry->list.bytes = reading.bytes = ce_alloc(arena, entry->list.size, 1);
    return ce_parallel(ce_cache_workers(cache), reading.frames.count, read_list_frame, &reading,
                       err);
}

void ce_entry_read_list_ahead(struct ce_cache *cache, struct ce_arena *arena,
                              struct ce_entry *entry)
{
    struct list_reading reading = {0};
    struct ce_error ignored;
    if (ce_cache_has_remote_index(cache) && entry->list.chunk_count &&
        find_list_frames(arena, entry, &reading, &ignored))
        for (size_t i = 0; i < CE_MIN(reading.frames.count, FRAMES_AHEAD); i++)
            ce_frame_read_ahead(cache, &entry->frames.items[reading.frames.items[i]]);
}

bool ce_entry_complete(struct ce_cache *cache, struct ce_arena *arena, struct ce_entry *entry,
                       struct ce_error *err)
{
    for (unsigned attempt = 1;; attempt++) {
        if (!ce_entry_follow_repacks(cache, arena, entry, err))
            return false;
        if (!entry->list.chunk_count || read_list(cache, arena, entry, err))
            return ce_entry_decode_file_list(arena, entry, err);
        if (err->kind != CE_INTEGRITY || attempt == LOAD_ATTEMPTS ||
            !ce_entry_has_moved(cache, entry))
            return false;
    }
}

bool ce_entry_has_moved(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_error ignored;
    struct ce_entry now = *entry;
    ce_entry_follow_repacks(cache, cache->arena, &now, &ignored);
    bool moved = now.frames.count != entry->frames.count;
    for (size_t i = 0; !moved && i < now.frames.count; i++)
        moved =
            !ce_digest_equal(&now.frames.items[i].pack->name, &entry->frames.items[i].pack->name);
    return moved;
}

const char *ce_entry_refusal(const struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_digest id = ce_entry_id(entry);
    return ce_trust_refusal(&cache->trust, cache->arena, &id, &entry->signing);
}

bool ce_entry_fail_absent(const char *key, struct ce_error *err)
{
    ce_error_set(err, CE_NOT_FOUND, "there is no entry %s", key);
    return ce_hint(err, "'cudaenv cache list' shows the keys");
}

bool ce_entry_load_unverified(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                              struct ce_entry *entry, struct ce_error *err)
{
    bool ok = ce_entry_read_key(cache, arena, key, entry, err);
    if (ok)
        ce_entry_read_list_ahead(cache, arena, entry);
    ok = ok && ce_entry_complete(cache, arena, entry, err);
    ce_ahead_drop(cache->ahead);
    if (!ok)
        return err->kind == CE_NOT_FOUND ? ce_entry_fail_absent(key, err)
                                         : ce_wrap(err, "cannot read the entry %s", key);
    if (cache->trust.keys.count)
        ce_entry_expect_chunks(arena, entry);
    return true;
}

bool ce_entry_load(struct ce_cache *cache, struct ce_arena *arena, const char *key,
                   struct ce_entry *entry, struct ce_error *err)
{
    if (!ce_entry_load_unverified(cache, arena, key, entry, err))
        return false;
    const char *refusal = ce_entry_refusal(cache, entry);
    return !refusal || ce_fail(err, CE_INTEGRITY, "cannot use the entry %s: %s", key, refusal);
}

/* Whether the packs of an entry are there. */

struct pack_check {
    struct ce_cache *cache;
    const struct ce_frames *frames;
    struct ce_packs packs;
    bool *doubted;
};

static bool check_pack(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct pack_check *check = user;
    struct ce_cache *cache = check->cache;
    struct ce_pack *pack = check->packs.items[index];
    if (check->doubted[index])
        return ce_pack_check_frames(cache, pack, check->frames, err);
    /* A local pack is as the index knows it. */
    return !cache->remote || cache->storage->packs_go_with_entries ||
           ce_pack_probe(cache, pack, err);
}

static void doubt_changed_files(struct pack_check *check)
{
    struct ce_cache *cache = check->cache;
    ce_index_begin(cache->index, false);
    for (size_t i = 0; i < check->packs.count; i++) {
        const struct ce_pack *pack = check->packs.items[i];
        uint64_t known = ce_index_fingerprint(cache->index, pack);
        check->doubted[i] |= !known || known != ce_pack_fingerprint(cache, pack);
    }
    ce_index_end(cache->index);
}

static bool check_packs_of(struct ce_cache *cache, const struct ce_frames *frames,
                           struct ce_error *err)
{
    struct pack_check check = {
        .cache = cache, .frames = frames, .packs = ce_packs_of(cache->arena, frames)};
    struct ce_marks marks;
    bool ok = ce_marks_list(cache, &marks, err);
    check.doubted = CE_NEW(cache->arena, bool, check.packs.count);
    for (size_t i = 0; i < check.packs.count; i++)
        check.doubted[i] = ce_marks_find(&marks, CE_MARK_SUSPECT, check.packs.items[i]);
    ce_marks_free(&marks);
    if (!cache->remote)
        doubt_changed_files(&check);
    return ok && ce_parallel(ce_cache_workers(cache), check.packs.count, check_pack, &check, err);
}

bool ce_entry_check_packs(struct ce_cache *cache, const struct ce_entry *entry,
                          struct ce_error *err)
{
    return check_packs_of(cache, &entry->frames, err);
}

/* What the use of an entry leaves behind for later commands. */

void ce_entry_note_use(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_error err;
    const char *name = ce_entry_name(cache->arena, entry->info.key);
    if (!ce_mark_write(cache, ce_object_name(cache->arena, CE_USES, name), &err))
        ce_log(cache->context, CE_DETAIL, "The use is not noted: %s", err.message);
}

static bool has_own_entry(struct ce_cache *local, const char *key)
{
    struct ce_arena arena = {0};
    struct ce_entry existing;
    struct ce_error err;
    bool has = ce_entry_read_key(local, &arena, key, &existing, &err)
                   ? !*existing.copy_of
                   : err.kind != CE_NOT_FOUND && err.kind != CE_INTEGRITY;
    ce_arena_free(&arena);
    return has;
}

static bool write_copy(struct ce_cache *cache, struct ce_entry *copy)
{
    struct ce_buf bytes = {0};
    copy->copy_of = cache->remote_id;
    ce_entry_encode(cache->arena, copy, &bytes);
    struct ce_upload upload = ce_entry_upload(cache->arena, copy, &bytes);
    /* The copy is not worth a flush, since every frame is checked when it is read. */
    upload.commits = false;
    bool written = ce_local_keep_object(cache, &upload);
    ce_buf_free(&bytes);
    return written;
}

void ce_entry_keep_copy(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_error ignored;
    struct ce_entry copy = *entry;
    struct ce_frames unchecked = {0};
    if (!cache->local || has_own_entry(cache->local, entry->info.key))
        return;
    CE_EACH (frame, &entry->frames)
        if (!frame->is_copied)
            CE_PUSH(cache->arena, &unchecked, *frame);
    if ((!unchecked.count || check_packs_of(cache->local, &unchecked, &ignored)) &&
        write_copy(cache, &copy))
        ce_entry_note_use(cache->local, &copy);
    else
        ce_entry_delete(cache->local, ce_entry_name(cache->arena, entry->info.key), &ignored);
}
