#include "local_copy.h"

#include "cache/repo/local/usage.h"
#include "cache/storage/access.h"
#include "cudaenv/base/files.h"

#include <stdatomic.h>

static bool claim_room(struct ce_cache *cache, uint64_t size)
{
    struct ce_error ignored;
    uint64_t available;
    return cache->local && ce_make_folders(cache->root, &ignored) &&
           ce_os_free_space(cache->root, &available, &ignored) &&
           available >= size + CE_FREE_SPACE_RESERVE &&
           atomic_fetch_add(&cache->copied, size) + size <= cache->size_limit;
}

bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes)
{
    struct ce_error ignored;
    return cache->local && ce_frames_fetch(cache->local, first, last, bytes, &ignored);
}

static bool open_copy(const struct ce_cache *cache, const char *path, struct ce_file *file,
                      struct ce_error *err)
{
    return ce_store_create_file(cache->root, path, file, err) ||
           (err->kind == CE_EXISTS && ce_os_open(path, CE_OPEN_UPDATE, file, err));
}

/* No lock is needed, because whoever else writes this part of the file writes the same bytes. */
bool ce_local_keep_frames(struct ce_cache *cache, const struct ce_frame *first,
                          const struct ce_buf *bytes)
{
    const char *path = ce_cache_path(cache, ce_pack_object(cache->arena, first->pack));
    struct ce_error ignored;
    struct ce_file file = {0};
    bool kept = claim_room(cache, bytes->size) && open_copy(cache, path, &file, &ignored) &&
                ce_os_write(&file, first->offset, bytes->data, bytes->size, &ignored) &&
                ce_os_close(&file, &ignored);
    ce_os_close_quietly(&file);
    if (kept)
        ce_usage_add(cache->arena, cache->root, bytes->size);
    return kept;
}

bool ce_local_keep_object(struct ce_cache *cache, const struct ce_upload *upload)
{
    struct ce_error ignored;
    bool kept = claim_room(cache, upload->size) && ce_cache_write(cache->local, upload, &ignored);
    if (!kept)
        cache->copy_missed = true;
    return kept;
}
