#include "ingest.h"

#include "cache/format/pack.h"
#include "cudaenv/base/context.h"
#include "cudaenv/core/text.h"

#include <stdlib.h>

/* A large file is read in parts of this size, so that several workers share it. After an insertion,
 * each later boundary between parts costs a new chunk or two. */
#define PART_SIZE (32 * CE_MIB)
#define BATCH_SIZE (8 * CE_MIB)
#define WINDOW_SIZE (4 * CE_CHUNK_MOST)
#define READS_OF_A_CHANGING_FILE 3

/* The range of one file that one task reads. */
struct part {
    struct ce_node *node;
    uint64_t start;
    struct ce_extent *extents;
    uint32_t extent_count;
    bool changed; /* The file is no longer in the state that the walk found. */
};

struct worker {
    unsigned char *window;
    struct ce_sha256 *hash;
    struct ce_buf extents;
};

struct nodes {
    CE_VECTOR(struct ce_node *);
};

struct ingestion {
    struct ce_cache *cache;
    struct ce_chunk_writer *writer;
    struct worker *workers;
    struct ce_progress_meter meter;
    struct {
        CE_VECTOR(struct part);
    } parts;
    struct {
        CE_VECTOR(size_t);
    } batches; /* the first part of each, and then the end */
};

static void add_extent(struct ce_buf *extents, const struct ce_extent *extent)
{
    struct ce_extent *last =
        extents->size ? (struct ce_extent *)(void *)(extents->data + extents->size) - 1 : NULL;
    if (last && last->frame == CE_HOLE && extent->frame == CE_HOLE)
        last->size += extent->size;
    else if (extent->size)
        ce_buf_add_bytes(extents, extent, sizeof *extent);
}

/* Where the file has become shorter, this stops early without an error. */
static bool read_data(struct ingestion *ingestion, unsigned number, const struct ce_file *file,
                      uint64_t at, uint64_t end, struct ce_error *err)
{
    struct worker *worker = &ingestion->workers[number];
    size_t held = 0;
    while (at < end) {
        size_t wanted = CE_MIN(WINDOW_SIZE - held, end - at), got, used = 0;
        if (!ce_os_read(file, at, worker->window + held, wanted, &got, err))
            return false;
        if (got < wanted)
            return true;
        at += got;
        held += got;
        while (used < held && (at == end || held - used >= CE_CHUNK_MOST)) {
            struct ce_extent extent = {.size = ce_chunk_length(worker->window + used, held - used)};
            ce_sha256_add(worker->hash, worker->window + used, extent.size);
            extent.digest = ce_sha256_finish(worker->hash);
            if (!ce_chunk_writer_put(ingestion->writer, number, &extent, worker->window + used,
                                     err))
                return false;
            add_extent(&worker->extents, &extent);
            used += extent.size;
        }
        memmove(worker->window, worker->window + used, held -= used);
    }
    return true;
}

static bool read_data_and_holes(struct ingestion *ingestion, unsigned number,
                                const struct ce_file *file, const struct part *part,
                                struct ce_error *err)
{
    uint64_t size = part->node->state.size, end = CE_MIN(part->start + PART_SIZE, size);
    for (uint64_t at = part->start, data = at, hole = end; at < end; at = hole) {
        /* A hole takes a whole block, so a smaller file has none. */
        if (size >= 4096 && !ce_os_find_data(file, at, end, &data, &hole, err))
            return false;
        add_extent(&ingestion->workers[number].extents,
                   &(struct ce_extent){.size = data - at, .frame = CE_HOLE});
        if (!read_data(ingestion, number, file, data, hole, err))
            return false;
    }
    return true;
}

static bool read_part(struct ingestion *ingestion, unsigned number, struct part *part,
                      struct ce_error *err)
{
    struct ce_buf *extents = &ingestion->workers[number].extents;
    struct ce_file file;
    struct ce_stat after;
    ce_buf_truncate(extents, 0);
    bool ok = ce_os_open(part->node->path, CE_OPEN_READ, &file, err) &&
              read_data_and_holes(ingestion, number, &file, part, err) &&
              ce_os_file_stat(&file, &after, err);
    ce_os_close_quietly(&file);
    if (!ok)
        return part->changed = err->kind == CE_NOT_FOUND;
    struct ce_file_state state = ce_file_state_of(&after);
    part->changed = !ce_file_state_equal(&state, &part->node->state);
    part->extent_count = (uint32_t)(extents->size / sizeof *part->extents);
    part->extents = memcpy(ce_alloc(ingestion->cache->arena, extents->size, 1),
                           ce_buf_text(extents), extents->size);
    ce_meter_add(&ingestion->meter, CE_MIN(PART_SIZE, part->node->state.size - part->start));
    return true;
}

static bool read_batch(void *user, size_t batch, unsigned number, struct ce_error *err)
{
    struct ingestion *ingestion = user;
    struct worker *worker = &ingestion->workers[number];
    if (!worker->window)
        *worker = (struct worker){ce_resize(NULL, WINDOW_SIZE, 1), ce_sha256_new(), {0}};
    for (size_t i = ingestion->batches.items[batch]; i < ingestion->batches.items[batch + 1]; i++)
        if (!read_part(ingestion, number, &ingestion->parts.items[i], err))
            return false;
    return true;
}

static void form_batches(struct ingestion *ingestion, const struct nodes *nodes)
{
    struct ce_arena *arena = ingestion->cache->arena;
    uint64_t filled = BATCH_SIZE;
    ingestion->parts.count = ingestion->batches.count = 0;
    CE_EACH (node, nodes) {
        uint64_t size = (*node)->state.size;
        ingestion->meter.total += size;
        for (uint64_t start = 0; !start || start < size; start += PART_SIZE) {
            if (filled >= BATCH_SIZE) {
                CE_PUSH(arena, &ingestion->batches, ingestion->parts.count);
                filled = 0;
            }
            CE_PUSH(arena, &ingestion->parts, (struct part){.node = *node, .start = start});
            filled += CE_MIN(size - start, PART_SIZE) + 4 * CE_KIB;
        }
    }
    CE_PUSH(arena, &ingestion->batches, ingestion->parts.count);
}

/* Joins each file's parts, and leaves in `nodes` only the files that changed. */
static void gather_parts(struct ingestion *ingestion, struct nodes *nodes)
{
    const struct part *part = ingestion->parts.items, *end = part + ingestion->parts.count;
    nodes->count = 0;
    while (part < end) {
        struct ce_node *node = part->node;
        struct ce_buf extents = {0};
        bool changed = false, several = node->state.size > PART_SIZE;
        node->extents = part->extents;
        node->extent_count = part->extent_count;
        for (; part < end && part->node == node; part++) {
            changed |= part->changed;
            for (uint32_t i = 0; several && i < part->extent_count; i++)
                add_extent(&extents, &part->extents[i]);
        }
        if (several) {
            node->extent_count = (uint32_t)(extents.size / sizeof *node->extents);
            node->extents =
                (struct ce_extent *)(void *)ce_buf_finish(&extents, ingestion->cache->arena);
        }
        if (changed)
            nodes->items[nodes->count++] = node;
    }
}

static bool refresh_state(struct ce_node *node, bool last_chance, struct ce_error *err)
{
    struct ce_stat stat;
    if (!ce_os_stat_target(node->path, &stat, err))
        return false;
    if (last_chance || stat.type != CE_REGULAR || stat.size > CE_FILE_SIZE_LIMIT) {
        ce_error_set(err, CE_FAILED, "%s %s during the save", node->path,
                     stat.type == CE_REGULAR ? "kept changing" : "went away");
        return ce_hint(err, "wait for what writes it to end, or leave it out with --path '!PATH'");
    }
    node->state = ce_file_state_of(&stat);
    node->mode = (uint16_t)stat.mode;
    return true;
}

static bool read_files(struct ingestion *ingestion, struct nodes *nodes, struct ce_error *err)
{
    for (unsigned round = 1; nodes->count; round++) {
        CE_EACH (node, nodes)
            ce_file_state_await(&(*node)->state);
        form_batches(ingestion, nodes);
        if (!ce_parallel(ce_cache_workers(ingestion->cache), ingestion->batches.count - 1,
                         read_batch, ingestion, err))
            return false;
        gather_parts(ingestion, nodes);
        CE_EACH (node, nodes)
            if (!refresh_state(*node, round == READS_OF_A_CHANGING_FILE, err))
                return false;
    }
    return true;
}

static bool find_unknown(struct ingestion *ingestion, struct ce_tree *tree,
                         const struct ce_stat_cache *stat_cache, struct nodes *unknown,
                         struct ce_error *err)
{
    CE_EACH (node, tree) {
        if (node->kind != CE_NODE_FILE)
            continue;
        node->extents = ce_stat_cache_find(stat_cache, ingestion->cache->arena, &node->state,
                                           &node->extent_count);
        bool found = node->extents;
        for (uint32_t i = 0; found && i < node->extent_count; i++)
            if (node->extents[i].frame != CE_HOLE &&
                !ce_chunk_writer_find(ingestion->writer, &node->extents[i], &found, err))
                return false;
        if (!found)
            CE_PUSH(ingestion->cache->arena, unknown, node);
    }
    return true;
}

static bool defragment(struct ingestion *ingestion, struct ce_tree *tree, struct ce_error *err)
{
    struct nodes scattered = {0};
    if (!ce_chunk_writer_avoid_scattered(ingestion->writer, tree))
        return true;
    CE_EACH (node, tree) {
        bool avoided = false;
        for (uint32_t i = 0; i < node->extent_count; i++)
            avoided |= ce_chunk_writer_avoids(ingestion->writer, &node->extents[i]);
        if (avoided)
            CE_PUSH(ingestion->cache->arena, &scattered, node);
    }
    return read_files(ingestion, &scattered, err);
}

bool ce_ingest(struct ce_cache *cache, struct ce_chunk_writer *writer, struct ce_tree *tree,
               struct ce_stat_cache *stat_cache, uint64_t *bytes_read, struct ce_error *err)
{
    unsigned workers = ce_cache_workers(cache);
    struct ingestion ingestion = {
        .cache = cache,
        .writer = writer,
        .workers = CE_NEW(cache->arena, struct worker, workers),
        .meter = {.context = cache->context, .name = "saving"},
    };
    struct nodes unknown = {0};
    int64_t start = ce_os_now();
    bool ok = find_unknown(&ingestion, tree, stat_cache, &unknown, err) &&
              read_files(&ingestion, &unknown, err) && defragment(&ingestion, tree, err);
    ce_meter_end(&ingestion.meter);
    *bytes_read += ingestion.meter.done;
    for (unsigned i = 0; i < workers; i++) {
        free(ingestion.workers[i].window);
        ce_sha256_free(ingestion.workers[i].hash);
        ce_buf_free(&ingestion.workers[i].extents);
    }
    CE_EACH (node, tree)
        if (ok && node->kind == CE_NODE_FILE && ce_file_state_can_await(&node->state, start))
            ce_stat_cache_add(stat_cache, &node->state, node->extents, node->extent_count);
    return ok;
}
