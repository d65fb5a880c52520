/* What the use of an entry leaves behind for later commands. */
#include "cache/repo/entries.h"
#include "cache/repo/hints/bases.h"
#include "cache/repo/local_copy.h"
#include "cache/repo/marks.h"
#include "cudaenv/core/text.h"
#include "objects.h"

void ce_entry_note_use(struct ce_cache *cache, const struct ce_entry *entry)
{
    struct ce_error err;
    const char *name = ce_entry_name(cache->arena, entry->info.key, entry->legacy);
    if (!ce_mark_write(cache, ce_object_name(cache->arena, CE_USES, name), &err))
        ce_log(cache->context, CE_DETAIL, "The use is not noted: %s", err.message);
}

static bool has_own_entry(struct ce_cache *local, const char *key)
{
    struct ce_arena arena = {0};
    struct ce_entry existing;
    struct ce_error err;
    bool has = ce_entry_read_key(local, &arena, key, &existing, &err)
                   ? !*existing.origin
                   : err.kind != CE_NOT_FOUND && err.kind != CE_INTEGRITY;
    ce_arena_free(&arena);
    return has;
}

/* A copy always has the current version, because only that can say where it came from. */
static bool write_copy(struct ce_cache *cache, struct ce_entry *copy)
{
    struct ce_buf bytes = {0};
    if (copy->legacy)
        ce_entry_encode_file_list(cache->arena, copy);
    copy->origin = cache->remote_id;
    ce_entry_encode(cache->arena, copy, &bytes);
    struct ce_upload upload = ce_entry_upload(cache->arena, copy, &bytes);
    /* The copy is not worth a flush, since every frame is checked when it is read. */
    upload.commits = false;
    bool written = ce_local_keep_object(cache, &upload);
    ce_buf_free(&bytes);
    return written;
}

void ce_entry_keep_copy(struct ce_cache *cache, const struct ce_entry *entry, bool frames_kept)
{
    struct ce_error ignored;
    struct ce_entry copy = *entry;
    if (!cache->local || has_own_entry(cache->local, entry->info.key))
        return;
    if ((frames_kept || ce_entry_check_packs(cache->local, entry, &ignored)) &&
        write_copy(cache, &copy))
        ce_entry_note_use(cache->local, &copy);
    else
        ce_entry_delete(cache->local, ce_entry_name(cache->arena, entry->info.key, false),
                        &ignored);
}

void ce_entry_note_restore(struct ce_cache *cache, const struct ce_entry *entry, bool frames_kept)
{
    ce_entry_note_use(cache, entry);
    if (!cache->local)
        return;
    ce_base_remember(cache, entry);
    ce_entry_keep_copy(cache, entry, frames_kept);
}
