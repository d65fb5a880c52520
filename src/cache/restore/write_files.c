/* Writing staged files, frame by frame: each is fetched and decompressed once, wherever its chunks
 * go. */
#include "restore.h"

#include "cache/repo/inventory.h"
#include "cache/repo/local_copy.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"

#include <string.h>

/* One request to a remote covers this much, and reads through gaps up to the second size. */
#define REQUEST_SIZE (8 * CE_MIB)
#define REQUEST_GAP (1 * CE_MIB)

/* Bytes that go from one frame to one file in one write. */
struct copy {
    uint64_t position; /* in the file */
    uint32_t node;
    uint32_t offset; /* in the frame */
    uint32_t size;
};

struct load {
    const struct ce_frame *frame;
    CE_VECTOR(struct copy);
};

struct filling {
    struct ce_restore *restore;
    struct load *loads; /* those with copies first, in the order of the packs */
    struct {
        CE_VECTOR(size_t);
    } requests; /* the first load of each, and then the end */
    struct {
        CE_VECTOR(uint32_t);
    } unfinished; /* files that no single copy writes whole */
    struct ce_frame_reader *readers;
    struct ce_progress_meter meter;
    bool keeping; /* what a remote sends, in the local store */
    _Atomic size_t frames_kept;
};

static bool finish_file(struct ce_restore *restore, uint32_t index, struct ce_file *file,
                        struct ce_error *err)
{
    const struct ce_node *node = &restore->entry.tree.items[index];
    struct ce_stat stat;
    if (!ce_os_file_set_mode_and_time(file, node->mode, node->stamp.modified, err) ||
        !ce_os_file_stat(file, &stat, err))
        return false;
    restore->steps[index].stamp = ce_file_state_of(&stat);
    restore->steps[index].settled = true;
    return true;
}

static bool write_copy(struct filling *filling, const struct copy *copy, const char *raw,
                       struct ce_error *err)
{
    struct ce_restore *restore = filling->restore;
    bool whole = copy->size == restore->entry.tree.items[copy->node].stamp.size;
    struct ce_file file;
    bool ok = ce_os_open(restore->steps[copy->node].staged, whole ? CE_OPEN_NEW : CE_OPEN_UPDATE,
                         &file, err) &&
              ce_os_write(&file, copy->position, raw + copy->offset, copy->size, err) &&
              (!whole || finish_file(restore, copy->node, &file, err)) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    ce_meter_add(&filling->meter, copy->size);
    return ok;
}

static bool read_locally(struct ce_cache *cache, const struct load *first, const struct load *end,
                         struct ce_buf *bytes)
{
    struct ce_error ignored;
    bool sound = ce_local_fetch(cache, first->frame, end[-1].frame, bytes);
    for (const struct load *load = first; sound && load < end; load++)
        sound = ce_frame_check(
            load->frame, bytes->data + (load->frame->offset - first->frame->offset), &ignored);
    return sound;
}

static bool serve_request(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    struct filling *filling = user;
    struct ce_cache *cache = filling->restore->cache;
    struct ce_frame_reader *reader = &filling->readers[worker];
    const struct load *first = &filling->loads[filling->requests.items[index]],
                      *end = &filling->loads[filling->requests.items[index + 1]];
    bool local = read_locally(cache, first, end, &reader->packed);
    bool ok = local || ce_frames_fetch(cache, first->frame, end[-1].frame, &reader->packed, err);
    for (const struct load *load = first; ok && load < end; load++) {
        ok = ce_frame_unpack(reader, load->frame,
                             reader->packed.data + (load->frame->offset - first->frame->offset),
                             err);
        CE_EACH (copy, load)
            ok = ok && write_copy(filling, copy, reader->raw.data, err);
    }
    if (!ok && err->kind == CE_INTEGRITY)
        ce_pack_suspect(cache, first->frame->pack);
    if (ok &&
        (local || (filling->keeping && ce_local_keep_frames(cache, first->frame, &reader->packed))))
        filling->frames_kept += (size_t)(end - first);
    return ok;
}

static bool finish_unfinished(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct filling *filling = user;
    struct ce_restore *restore = filling->restore;
    uint32_t node = filling->unfinished.items[index];
    struct ce_file file;
    bool ok = ce_os_open(restore->steps[node].staged, CE_OPEN_UPDATE, &file, err) &&
              ce_os_resize(&file, restore->entry.tree.items[node].stamp.size, err) &&
              finish_file(restore, node, &file, err) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static void plan_file(struct filling *filling, uint32_t index)
{
    struct ce_arena *arena = filling->restore->arena;
    const struct ce_node *node = &filling->restore->entry.tree.items[index];
    bool whole = false;
    for (uint64_t i = 0, position = 0; i < node->extent_count;
         position += node->extents[i++].size) {
        const struct ce_extent *extent = &node->extents[i];
        if (extent->frame == CE_HOLE)
            continue;
        struct load *load = &filling->loads[extent->frame];
        struct copy *last = load->count ? &load->items[load->count - 1] : NULL;
        if (last && last->node == index && last->position + last->size == position &&
            last->offset + last->size == extent->offset)
            last->size += (uint32_t)extent->size;
        else
            CE_PUSH(arena, load,
                    (struct copy){position, index, extent->offset, (uint32_t)extent->size});
        whole = load->items[load->count - 1].size == node->stamp.size;
    }
    if (!whole)
        CE_PUSH(arena, &filling->unfinished, index);
}

static int pack_order(const void *a, const void *b)
{
    const struct load *left = a, *right = b;
    if (!left->count || !right->count)
        return !left->count - !right->count;
    if (left->frame->pack != right->frame->pack)
        return memcmp(&left->frame->pack->name, &right->frame->pack->name,
                      sizeof(struct ce_digest));
    return (left->frame->offset > right->frame->offset) -
           (left->frame->offset < right->frame->offset);
}

static void plan_requests(struct filling *filling)
{
    const struct ce_cache *cache = filling->restore->cache;
    const struct ce_frame *first = NULL, *last = NULL;
    size_t count = filling->restore->entry.frames.count, i = 0;
    ce_sort(filling->loads, count, sizeof *filling->loads, pack_order);
    for (; i < count && filling->loads[i].count; last = filling->loads[i++].frame) {
        const struct ce_frame *frame = filling->loads[i].frame;
        if (cache->remote && first && last && frame->pack == first->pack &&
            frame->offset - (last->offset + last->size) <= REQUEST_GAP &&
            frame->offset + frame->size - first->offset <= REQUEST_SIZE)
            continue;
        CE_PUSH(cache->arena, &filling->requests, i);
        first = frame;
    }
    CE_PUSH(cache->arena, &filling->requests, i);
}

/* A copy must never be why a restore runs out of space. */
static bool has_room_for_copies(const struct ce_restore *restore)
{
    struct ce_error ignored;
    uint64_t available, stored = restore->entry.info.stored;
    return restore->cache->local && stored <= restore->cache->size_limit &&
           ce_os_free_space(restore->cache->root, &available, &ignored) &&
           available / 2 > restore->result->bytes_written + stored;
}

bool ce_restore_write_files(struct ce_restore *restore, struct ce_error *err)
{
    const struct ce_entry *entry = &restore->entry;
    unsigned workers = ce_cache_workers(restore->cache);
    struct filling filling = {
        .restore = restore,
        .loads = CE_NEW(restore->arena, struct load, entry->frames.count),
        .readers = CE_NEW(restore->arena, struct ce_frame_reader, workers),
        .meter = {.context = restore->cache->context,
                  .name = "restoring",
                  .total = restore->result->bytes_written},
        .keeping = has_room_for_copies(restore),
    };
    bool ok = true;
    for (size_t i = 0; i < entry->frames.count; i++)
        filling.loads[i].frame = &entry->frames.items[i];
    for (uint32_t i = 0; ok && i < entry->tree.count; i++) {
        if (restore->steps[i].action == CE_CREATE && entry->tree.items[i].kind == CE_NODE_FILE)
            plan_file(&filling, i);
        else if (restore->steps[i].action == CE_CREATE && ce_node_is_folder(&entry->tree.items[i]))
            ok = ce_os_make_folder(restore->steps[i].staged, err);
    }
    plan_requests(&filling);
    ok = ok && ce_parallel(workers, filling.requests.count - 1, serve_request, &filling, err) &&
         ce_parallel(workers, filling.unfinished.count, finish_unfinished, &filling, err);
    ce_meter_end(&filling.meter);
    restore->frames_kept = filling.frames_kept == entry->frames.count;
    for (unsigned i = 0; i < workers; i++)
        ce_frame_reader_free(&filling.readers[i]);
    return ok;
}
