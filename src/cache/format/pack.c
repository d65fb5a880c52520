/* A pack's format, and writing one. */
#include "pack.h"

#include "cache/repo/local_copy.h"
#include "chunker.h"
#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "encoding.h"

#include <pthread.h>

#define MAGIC "cudaenvP"
#define MAGIC_SIZE 8
#define FORMAT 1
#define TRAILER_SIZE 4
#define SALT_SIZE 32
#define TABLE_LIMIT (64 * CE_MIB)
#define CHUNKS_TARGET 100000

static bool parse_frame(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_frame *frame)
{
    frame->size = (uint32_t)ce_take_number(cursor, CE_FRAME_LIMIT);
    frame->digest = ce_take_digest(cursor);
    frame->chunk_count =
        (uint32_t)ce_take_number(cursor, ce_cursor_left(cursor) / sizeof(struct ce_digest));
    frame->chunks = CE_NEW(arena, struct ce_chunk, frame->chunk_count);
    for (uint32_t i = 0; i < frame->chunk_count && frame->raw_size <= CE_FRAME_LIMIT; i++) {
        frame->raw_size += frame->chunks[i].size = (uint32_t)ce_take_number(cursor, CE_CHUNK_MOST);
        frame->chunks[i].digest = ce_take_digest(cursor);
    }
    return !cursor->bad && frame->size && frame->raw_size <= CE_FRAME_LIMIT;
}

bool ce_pack_parse_table(struct ce_arena *arena, const void *table, size_t size,
                         struct ce_pack *pack, struct ce_error *err)
{
    struct ce_cursor cursor = ce_cursor_over(table, size);
    uint64_t offset = MAGIC_SIZE;
    if (ce_take_number(&cursor, UINT64_MAX) > FORMAT)
        return ce_fail(err, CE_UNSUPPORTED, "pack %.12s was written by a later cudaenv",
                       ce_digest_hex(&pack->name).text);
    ce_take_bytes(&cursor, SALT_SIZE);
    pack->frames = (struct ce_frames){0};
    while (!cursor.bad && ce_cursor_left(&cursor)) {
        struct ce_frame frame = {.pack = pack, .offset = offset};
        cursor.bad |= !parse_frame(&cursor, arena, &frame);
        CE_PUSH(arena, &pack->frames, frame);
        offset += frame.size;
    }
    return (!cursor.bad && offset + size + TRAILER_SIZE == pack->size) ||
           ce_fail(err, CE_INTEGRITY, "pack %.12s is damaged", ce_digest_hex(&pack->name).text);
}

static bool read_tail(struct ce_cache *cache, const struct ce_pack *pack, uint64_t size,
                      struct ce_buf *tail, struct ce_error *err)
{
    size = CE_MIN(size, pack->size);
    struct ce_frame span = {
        .pack = (struct ce_pack *)pack, .offset = pack->size - size, .size = (uint32_t)size};
    return ce_frames_fetch(cache, &span, &span, tail, err);
}

bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err)
{
    struct ce_buf tail = {0};
    uint64_t size = 0;
    /* Enough for the table of a pack of large files, so that most need one request. */
    bool ok = read_tail(cache, pack, 128 * CE_KIB, &tail, err);
    for (size_t i = 1; ok && i <= TRAILER_SIZE && i <= tail.size; i++)
        size = size << 8 | (unsigned char)tail.data[tail.size - i];
    bool plausible = size && size <= TABLE_LIMIT && size + TRAILER_SIZE < pack->size;
    ok = ok && (!plausible || size + TRAILER_SIZE <= tail.size ||
                read_tail(cache, pack, size + TRAILER_SIZE, &tail, err));
    if (ok) {
        const char *table = plausible ? tail.data + tail.size - TRAILER_SIZE - size : "";
        struct ce_digest actual = ce_sha256_of(table, plausible ? size : 0);
        ok = ce_pack_parse_table(
            arena, table, plausible && ce_digest_equal(&actual, &pack->name) ? size : 0, pack, err);
    }
    ce_buf_free(&tail);
    return ok;
}

/* A pack that is being written. */
struct draft {
    struct ce_pack *pack;
    const char *path;
    struct ce_file file;
    size_t chunks;
};

struct ce_pack_writer {
    struct ce_cache *cache;
    pthread_mutex_t mutex;
    struct draft draft; /* without a pack between two */
    struct ce_packs packs;
};

struct ce_pack_writer *ce_pack_writer_new(struct ce_cache *cache)
{
    struct ce_pack_writer *writer = CE_NEW(cache->arena, struct ce_pack_writer, 1);
    *writer = (struct ce_pack_writer){.cache = cache, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return writer;
}

static void drop_draft(struct draft *draft)
{
    ce_os_close_quietly(&draft->file);
    ce_remove_tree_quietly(draft->path);
    *draft = (struct draft){0};
}

static bool start_draft(struct ce_pack_writer *writer, struct ce_error *err)
{
    struct ce_arena *arena = writer->cache->arena;
    struct draft *draft = &writer->draft;
    draft->path =
        ce_cache_path(writer->cache, ce_path_join(arena, CE_DRAFTS, ce_random_name().text));
    if (!ce_make_parents(draft->path, err) ||
        !ce_os_open(draft->path, CE_OPEN_NEW, &draft->file, err))
        return false;
    draft->pack = CE_NEW(arena, struct ce_pack, 1);
    draft->pack->size = MAGIC_SIZE;
    CE_PUSH(arena, &writer->packs, draft->pack);
    return ce_os_write(&draft->file, 0, MAGIC, MAGIC_SIZE, err);
}

/* The salt gives every pack a name of its own, so a gc that deletes one never hits a new twin. */
static bool store_draft(struct ce_cache *cache, struct draft *draft, struct ce_error *err)
{
    struct ce_pack *pack = draft->pack;
    struct ce_buf table = {0};
    ce_put_number(&table, FORMAT);
    ce_buf_add_bytes(&table, ce_random_name().text, SALT_SIZE);
    CE_EACH (frame, &pack->frames) {
        ce_put_number(&table, frame->size);
        ce_put_digest(&table, &frame->digest);
        ce_put_number(&table, frame->chunk_count);
        for (size_t i = 0; i < frame->chunk_count; i++) {
            ce_put_number(&table, frame->chunks[i].size);
            ce_put_digest(&table, &frame->chunks[i].digest);
        }
    }
    pack->name = ce_sha256_of(table.data, table.size);
    for (size_t i = 0, size = table.size; i < TRAILER_SIZE; i++)
        ce_buf_add_char(&table, (char)(size >> 8 * i));
    bool ok = ce_os_write(&draft->file, pack->size, table.data, table.size, err) &&
              ce_os_close(&draft->file, err);
    pack->size += table.size;
    ce_buf_free(&table);
    struct ce_upload upload = {
        .name = ce_pack_object(cache->arena, &pack->name), .file = draft->path, .size = pack->size};
    ok = ok && cache->storage->write(cache->storage, &upload, err);
    if (ok)
        ce_local_keep_pack(cache, &upload);
    drop_draft(draft);
    return ok;
}

bool ce_pack_writer_add(struct ce_pack_writer *writer, struct ce_frame *frame, const void *bytes,
                        struct ce_error *err)
{
    /* The last pack's upload overlaps with nothing, so a remote gets smaller ones. */
    uint64_t target = writer->cache->remote ? 32 * CE_MIB : 64 * CE_MIB;
    struct draft *draft = &writer->draft, full = {0};
    pthread_mutex_lock(&writer->mutex);
    bool ok = (draft->pack || start_draft(writer, err)) &&
              ce_os_write(&draft->file, draft->pack->size, bytes, frame->size, err);
    if (ok) {
        frame->pack = draft->pack;
        frame->offset = draft->pack->size;
        CE_PUSH(writer->cache->arena, &draft->pack->frames, *frame);
        draft->pack->size += frame->size;
        draft->chunks += frame->chunk_count;
        if (draft->pack->size >= target || draft->chunks >= CHUNKS_TARGET) {
            full = *draft;
            *draft = (struct draft){0};
        }
    }
    pthread_mutex_unlock(&writer->mutex);
    return ok && (!full.pack || store_draft(writer->cache, &full, err));
}

bool ce_pack_writer_flush(struct ce_pack_writer *writer, struct ce_packs *packs,
                          struct ce_error *err)
{
    *packs = writer->packs;
    return !writer->draft.pack || store_draft(writer->cache, &writer->draft, err);
}

void ce_pack_writer_free(struct ce_pack_writer *writer)
{
    if (writer)
        drop_draft(&writer->draft);
}
