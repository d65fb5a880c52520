/* The work goes frame by frame, so that each frame is fetched and decompressed once, however many
 * files its chunks belong to. */
#include "write_files.h"

#include "cache/repo/packs.h"
#include "cache/tree/windows_compat.h"
#include "cudaenv/base/context.h"
#include "cudaenv/base/files.h"
#include "cudaenv/os/nofollow.h"

#include <assert.h>
#include <string.h>

/* One request to a remote covers this much, and reads through gaps up to the second size. */
#define REQUEST_SIZE (8 * CE_MIB)
#define REQUEST_GAP (1 * CE_MIB)
#define STRIPES 32

/* Bytes that go from one frame to one file in one write. */
struct copy {
    uint64_t position; /* in the file */
    uint32_t node;
    uint32_t offset; /* in the frame */
    uint32_t size;
};

/* A frame, and all that is written from it. */
struct load {
    struct ce_frame *frame;
    CE_VECTOR(struct copy);
};

struct writer {
    struct ce_cache *cache;
    const struct ce_entry *entry;
    struct ce_staged_node *staged;
    struct load *loads; /* those with copies first, in the order of the packs */
    struct {
        CE_VECTOR(size_t);
    } requests; /* the first load of each, and then the end */
    struct {
        CE_VECTOR(uint32_t);
    } unfinished; /* files that no single copy writes whole */
    struct ce_frame_reader *readers;
    struct ce_progress_meter meter;
    bool keeps_copies; /* What a remote sends is also put into the local cache. */
};

static bool finish_file(struct writer *writer, uint32_t index, struct ce_file *file,
                        struct ce_error *err)
{
    const struct ce_node *node = &writer->entry->tree.items[index];
    struct ce_stat stat;
    if (!ce_os_file_set_mode_and_time(file, node->mode, node->state.modified, err) ||
        !ce_os_file_stat(file, &stat, err))
        return false;
    writer->staged[index].state = ce_file_state_of(&stat);
    writer->staged[index].has_state = true;
    return true;
}

static bool write_copy(struct writer *writer, const struct copy *copy, const char *raw,
                       struct ce_error *err)
{
    bool whole = copy->size == writer->entry->tree.items[copy->node].state.size;
    struct ce_file file;
    bool ok = ce_os_nofollow_open(writer->staged[copy->node].path,
                                  whole ? CE_OPEN_NEW : CE_OPEN_UPDATE, &file, err) &&
              ce_os_write(&file, copy->position, raw + copy->offset, copy->size, err) &&
              (!whole || finish_file(writer, copy->node, &file, err)) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    ce_meter_add(&writer->meter, copy->size);
    return ok;
}

/* Returns whether the local copy has all these frames, each with its digest. */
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

/* Neighbouring frames mostly belong to one large file, and a file takes one write at a time. So the
 * requests are laid out in STRIPES rows, and the tasks take them column by column. */
static size_t stripe_length(const struct writer *writer)
{
    return (writer->requests.count - 1 + STRIPES - 1) / STRIPES;
}

static bool serve_request(void *user, size_t task, unsigned worker, struct ce_error *err)
{
    struct writer *writer = user;
    size_t index = task % STRIPES * stripe_length(writer) + task / STRIPES;
    if (index >= writer->requests.count - 1)
        return true;
    struct ce_cache *cache = writer->cache;
    struct ce_frame_reader *reader = &writer->readers[worker];
    const struct load *first = &writer->loads[writer->requests.items[index]],
                      *end = &writer->loads[writer->requests.items[index + 1]];
    bool local = read_locally(cache, first, end, &reader->packed);
    bool ok = local || ce_frames_fetch(cache, first->frame, end[-1].frame, &reader->packed, err);
    for (const struct load *load = first; ok && load < end; load++) {
        const char *packed = reader->packed.data + (load->frame->offset - first->frame->offset);
        ok = local ? ce_frame_decompress(reader, load->frame, packed, err)
                   : ce_frame_unpack(reader, load->frame, packed, err);
        CE_EACH (copy, load)
            ok = ok && write_copy(writer, copy, reader->raw.data, err);
    }
    if (!ok && err->kind == CE_INTEGRITY)
        ce_pack_suspect(cache, first->frame->pack);
    if (ok && (local || (writer->keeps_copies &&
                         ce_local_keep_frames(cache, first->frame, &reader->packed))))
        for (const struct load *load = first; load < end; load++)
            load->frame->is_copied = true;
    return ok;
}

static bool finish_unfinished(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    struct writer *writer = user;
    uint32_t node = writer->unfinished.items[index];
    struct ce_file file;
    bool ok = ce_os_nofollow_open(writer->staged[node].path, CE_OPEN_UPDATE, &file, err) &&
              ce_os_resize(&file, writer->entry->tree.items[node].state.size, err) &&
              finish_file(writer, node, &file, err) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static void add_copies(struct writer *writer, uint32_t index)
{
    struct ce_arena *arena = writer->cache->arena;
    const struct ce_node *node = &writer->entry->tree.items[index];
    bool whole = false;
    for (uint64_t i = 0, position = 0; i < node->extent_count;
         position += node->extents[i++].size) {
        const struct ce_extent *extent = &node->extents[i];
        if (extent->frame == CE_HOLE)
            continue;
        struct load *load = &writer->loads[extent->frame];
        struct copy *last = load->count ? &load->items[load->count - 1] : NULL;
        if (last && last->node == index && last->position + last->size == position &&
            last->offset + last->size == extent->offset)
            last->size += (uint32_t)extent->size;
        else
            CE_PUSH(arena, load,
                    (struct copy){position, index, extent->offset, (uint32_t)extent->size});
        whole = load->items[load->count - 1].size == node->state.size;
    }
    if (!whole)
        CE_PUSH(arena, &writer->unfinished, index);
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

static void group_requests(struct writer *writer)
{
    const struct ce_cache *cache = writer->cache;
    const struct ce_frame *first = NULL, *last = NULL;
    size_t count = writer->entry->frames.count, i = 0;
    ce_sort(writer->loads, count, sizeof *writer->loads, pack_order);
    for (; i < count && writer->loads[i].count; last = writer->loads[i++].frame) {
        const struct ce_frame *frame = writer->loads[i].frame;
        if (cache->remote && first && last && frame->pack == first->pack &&
            frame->offset - (last->offset + last->size) <= REQUEST_GAP &&
            frame->offset + frame->size - first->offset <= REQUEST_SIZE)
            continue;
        CE_PUSH(cache->arena, &writer->requests, i);
        first = frame;
    }
    CE_PUSH(cache->arena, &writer->requests, i);
}

/* A local copy must never be why a restore runs out of space. */
static bool has_room_for_copies(const struct ce_cache *cache, uint64_t stored, uint64_t written)
{
    struct ce_error ignored;
    uint64_t available;
    return cache->local && stored <= cache->size_limit &&
           ce_os_free_space(cache->root, &available, &ignored) && available / 2 > written + stored;
}

static bool write_content(struct writer *writer, const struct ce_diff *diff, struct ce_error *err)
{
    unsigned workers = ce_cache_workers(writer->cache);
    writer->readers = CE_NEW(writer->cache->arena, struct ce_frame_reader, workers);
    for (size_t i = 0; i < writer->entry->frames.count; i++)
        writer->loads[i].frame = &writer->entry->frames.items[i];
    for (uint32_t i = 0; i < diff->tree->count; i++)
        if (diff->steps[i].action == CE_CREATE && diff->tree->items[i].kind == CE_NODE_FILE)
            add_copies(writer, i);
    group_requests(writer);
    bool ok = ce_parallel(workers, STRIPES * stripe_length(writer), serve_request, writer, err) &&
              ce_parallel(workers, writer->unfinished.count, finish_unfinished, writer, err);
    ce_meter_end(&writer->meter);
    for (unsigned i = 0; i < workers; i++)
        ce_frame_reader_free(&writer->readers[i]);
    return ok;
}

static bool make_folders(const struct ce_diff *diff, const struct ce_staged *staged,
                         struct ce_error *err)
{
    for (size_t i = 0; i < diff->tree->count; i++)
        if (diff->steps[i].action == CE_CREATE && ce_node_is_folder(&diff->tree->items[i]) &&
            !ce_os_nofollow_make_folder(staged->nodes[i].path, 0777, err))
            return false;
    return true;
}

static bool make_link(struct ce_arena *arena, const struct ce_tree *tree, size_t index,
                      struct ce_staged *staged, struct ce_error *err)
{
    const struct ce_node *node = &tree->items[index];
    const char *path = staged->nodes[index].path;
    if (node->kind == CE_NODE_SYMLINK)
        return ce_windows_make_link(arena, tree, node, path, &staged->links_as_files, err) &&
               ce_os_nofollow_set_time(path, node->state.modified, err);
    /* A new name changes the state of the file. */
    staged->nodes[node->original].has_state = false;
    const char *original = staged->nodes[node->original].path;
    return ce_os_nofollow_hard_link(original, path, err) ||
           ((err->kind == CE_UNSUPPORTED || err->kind == CE_DENIED || err->kind == CE_NOT_FOUND) &&
            ce_link_or_copy(original, path, err));
}

/* Links come last, so that nothing is ever written through one. */
bool ce_restore_write_files(struct ce_cache *cache, const struct ce_entry *entry,
                            const struct ce_diff *diff, struct ce_staged *staged,
                            struct ce_error *err)
{
    struct writer writer = {
        .cache = cache,
        .entry = entry,
        .staged = staged->nodes,
        .loads = CE_NEW(cache->arena, struct load, entry->frames.count),
        .meter = {.context = cache->context, .name = "restoring", .total = diff->bytes_to_write},
        .keeps_copies = has_room_for_copies(cache, entry->info.stored, diff->bytes_to_write),
    };
    assert(diff->tree == &entry->tree);
    if (!make_folders(diff, staged, err) || !write_content(&writer, diff, err))
        return false;
    for (size_t i = 0; i < diff->tree->count; i++) {
        enum ce_node_kind kind = diff->tree->items[i].kind;
        if (diff->steps[i].action == CE_CREATE &&
            (kind == CE_NODE_SYMLINK || kind == CE_NODE_HARDLINK) &&
            !make_link(cache->arena, diff->tree, i, staged, err))
            return false;
    }
    return true;
}
