#include "packs.h"

#include "cache/storage/folder.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "index.h"

#include <assert.h>
#include <stdatomic.h>

/* This is enough for the table of a pack of large files, so that most need one request. */
#define USUAL_TAIL_SIZE (128 * CE_KIB)

#define NAME_PREFIX "p-"

/* Each batch is a transaction, so that memory does not grow with the local cache. */
#define BATCH_SIZE 32

static const char *const prefixes[CE_MARK_KINDS] = {
    [CE_MARK_SUSPECT] = "suspect-",
    [CE_MARK_RETIRED] = "retired-",
    [CE_MARK_DELETING] = "doomed-",
};

bool ce_mark_parse(struct ce_arena *arena, const char *name, enum ce_mark_kind *kind,
                   struct ce_digest *pack)
{
    for (*kind = 0; *kind < CE_MARK_KINDS; (*kind)++) {
        const char *rest = ce_after(name, prefixes[*kind]);
        if (rest)
            return ce_digest_parse(ce_copy_bytes(arena, rest, strcspn(rest, "-")), pack);
    }
    return false;
}

bool ce_marks_list(struct ce_cache *cache, struct ce_marks *marks, struct ce_error *err)
{
    *marks = (struct ce_marks){0};
    if (!(cache->marks == cache->storage
              ? ce_cache_list_objects(cache, CE_MARKS, "", &marks->objects, err)
              : cache->marks->list(cache->marks, CE_MARKS, "", &marks->objects, err)))
        return false;
    CE_EACH (object, &marks->objects) {
        struct ce_digest *pack = CE_NEW(cache->arena, struct ce_digest, 1);
        enum ce_mark_kind kind;
        if (ce_mark_parse(cache->arena, object->name, &kind, pack))
            ce_map_insert(&marks->by_pack[kind], pack, sizeof *pack, object);
    }
    return true;
}

void ce_marks_free(struct ce_marks *marks)
{
    for (size_t kind = 0; kind < CE_MARK_KINDS; kind++)
        ce_map_free(&marks->by_pack[kind]);
}

const struct ce_object *ce_marks_find(const struct ce_marks *marks, enum ce_mark_kind kind,
                                      const struct ce_pack *pack)
{
    return ce_map_find(&marks->by_pack[kind], &pack->name, sizeof pack->name);
}

bool ce_marks_forbid(const struct ce_marks *marks, const struct ce_pack *pack)
{
    for (enum ce_mark_kind kind = 0; kind < CE_MARK_KINDS; kind++)
        if (ce_marks_find(marks, kind, pack))
            return true;
    return false;
}

const char *ce_mark_name(struct ce_arena *arena, enum ce_mark_kind kind, const struct ce_pack *pack,
                         const char *run)
{
    return ce_format(arena, CE_MARKS "/%s%s%s%s", prefixes[kind], ce_digest_hex(&pack->name).text,
                     run ? "-" : "", run ? run : "");
}

bool ce_mark_write(struct ce_cache *cache, const char *name, struct ce_error *err)
{
    struct ce_upload upload = {.name = name, .bytes = ""};
    return ce_cache_check_writable(cache, err) && cache->marks->write(cache->marks, &upload, err);
}

static const char *name_of(struct ce_arena *arena, const struct ce_pack *pack)
{
    return ce_format(arena, "%s%s", pack->bare_name ? "" : NAME_PREFIX,
                     ce_digest_hex(&pack->name).text);
}

const char *ce_pack_object(struct ce_arena *arena, const struct ce_pack *pack)
{
    return ce_object_name(arena, CE_PACKS, name_of(arena, pack));
}

bool ce_pack_from_object(const struct ce_object *object, struct ce_pack *pack)
{
    const char *digest = ce_after(object->name, NAME_PREFIX);
    *pack = (struct ce_pack){.size = object->size, .bare_name = !digest};
    return ce_digest_parse(digest ? digest : object->name, &pack->name);
}

bool ce_frames_fetch(struct ce_cache *cache, const struct ce_frame *first,
                     const struct ce_frame *last, struct ce_buf *bytes, struct ce_error *err)
{
    uint64_t size = last->offset + last->size - first->offset;
    struct ce_digest_text name = ce_digest_hex(&first->pack->name);
    ce_buf_truncate(bytes, 0);
    if (size && !ce_cache_read(cache, CE_PACKS, name_of(cache->arena, first->pack), first->offset,
                               size, bytes, err)) {
        if (err->kind != CE_NOT_FOUND)
            return false;
        cache->pack_lost = true;
        return ce_fail(err, CE_INTEGRITY, "pack %.12s is missing", name.text);
    }
    return bytes->size == size || ce_fail(err, CE_INTEGRITY, "pack %.12s is cut short", name.text);
}

void ce_frame_read_ahead(struct ce_cache *cache, const struct ce_frame *frame)
{
    const char *name = name_of(cache->arena, frame->pack);
    if (ce_type_of(ce_cache_path(cache, ce_object_name(cache->arena, CE_PACKS, name))) == CE_ABSENT)
        ce_cache_read_ahead(cache, CE_PACKS, name, frame->offset, frame->size);
}

bool ce_frame_read(struct ce_cache *cache, struct ce_frame_reader *reader,
                   const struct ce_frame *frame, struct ce_error *err)
{
    return ce_frames_fetch(cache, frame, frame, &reader->packed, err) &&
           ce_frame_unpack(reader, frame, reader->packed.data, err);
}

static bool read_tail(struct ce_cache *cache, struct ce_pack *pack, uint64_t size,
                      struct ce_buf *tail, struct ce_error *err)
{
    size = CE_MIN(size, pack->size);
    struct ce_frame range = {.pack = pack, .offset = pack->size - size, .size = (uint32_t)size};
    return ce_frames_fetch(cache, &range, &range, tail, err);
}

bool ce_pack_read_table(struct ce_cache *cache, struct ce_arena *arena, struct ce_pack *pack,
                        struct ce_error *err)
{
    struct ce_buf tail = {0};
    bool ok = read_tail(cache, pack, USUAL_TAIL_SIZE, &tail, err);
    uint64_t needed = ok ? ce_pack_tail_size(pack, &tail) : 0;
    if (needed > tail.size)
        ok = read_tail(cache, pack, needed, &tail, err);
    ok = ok && ce_pack_decode_table(arena, &tail, pack, err);
    ce_buf_free(&tail);
    return ok;
}

bool ce_pack_probe(struct ce_cache *cache, struct ce_pack *pack, struct ce_error *err)
{
    struct ce_buf last_byte = {0};
    bool ok = read_tail(cache, pack, 1, &last_byte, err);
    ce_buf_free(&last_byte);
    return ok;
}

bool ce_pack_check_frames(struct ce_cache *cache, const struct ce_pack *pack,
                          const struct ce_frames *frames, struct ce_error *err)
{
    struct ce_buf bytes = {0};
    bool ok = true;
    CE_EACH (frame, frames)
        if (ok && ce_digest_equal(&frame->pack->name, &pack->name))
            ok = ce_frames_fetch(cache, frame, frame, &bytes, err) &&
                 ce_frame_check(frame, bytes.data, err);
    ce_buf_free(&bytes);
    return ok;
}

void ce_packs_release(struct ce_cache *cache, const struct ce_packs *packs)
{
    CE_EACH (pack, packs)
        ce_local_release_file(ce_cache_path(cache, ce_pack_object(cache->arena, *pack)));
}

void ce_pack_suspect(struct ce_cache *cache, const struct ce_pack *pack)
{
    struct ce_error err;
    if (!ce_mark_write(cache, ce_mark_name(cache->arena, CE_MARK_SUSPECT, pack, NULL), &err))
        ce_log(cache->context, CE_DETAIL, "The damage is not noted: %s", err.message);
}

static bool claim_room(struct ce_cache *cache, uint64_t size)
{
    struct ce_error ignored;
    uint64_t available;
    return cache->local && ce_make_folders(cache->root, &ignored) &&
           ce_os_free_space(cache->root, &available, &ignored) &&
           available >= size + CE_FREE_SPACE_RESERVE &&
           atomic_fetch_add(&cache->copied, size) + size <= cache->size_limit;
}

/* A copy has holes for the frames that have not been fetched, and to read those takes time. */
static bool has_data(const char *path, uint64_t start, uint64_t end)
{
    struct ce_error ignored;
    struct ce_file file;
    uint64_t data, hole;
    bool has = ce_os_open(path, CE_OPEN_READ, &file, &ignored) &&
               ce_os_find_data(&file, start, end, &data, &hole, &ignored) && data == start &&
               hole == end;
    ce_os_close_quietly(&file);
    return has;
}

bool ce_local_fetch(struct ce_cache *cache, const struct ce_frame *first,
                    const struct ce_frame *last, struct ce_buf *bytes)
{
    struct ce_error ignored;
    return cache->local &&
           has_data(ce_cache_path(cache, ce_pack_object(cache->arena, first->pack)), first->offset,
                    last->offset + last->size) &&
           ce_frames_fetch(cache->local, first, last, bytes, &ignored);
}

static bool open_copy(const struct ce_cache *cache, const char *path, struct ce_file *file,
                      struct ce_error *err)
{
    return ce_local_create_file(cache->root, path, file, err) ||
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

uint64_t ce_pack_fingerprint(struct ce_cache *cache, const struct ce_pack *pack)
{
    struct ce_error ignored;
    struct ce_stat stat;
    assert(!cache->remote);
    if (!ce_os_stat(ce_cache_path(cache, ce_pack_object(cache->arena, pack)), &stat, &ignored) ||
        stat.type != CE_REGULAR)
        return 0;
    return ((uint64_t)stat.changed ^ stat.inode << 32 ^ stat.size) | 1;
}

void ce_pack_index_add(struct ce_cache *cache, const struct ce_packs *packs)
{
    ce_index_begin(cache->index, true);
    CE_EACH (pack, packs) {
        ce_index_add_pack(cache->index, *pack);
        ce_index_set_fingerprint(cache->index, *pack, ce_pack_fingerprint(cache, *pack));
    }
    ce_index_end(cache->index);
}

/* A pack without a readable table is added with no chunks, so that it is not read again. */
static void add_batch(struct ce_cache *cache, struct ce_pack *const *packs, size_t count)
{
    struct ce_error ignored;
    struct ce_arena arena = {0};
    ce_index_begin(cache->index, true);
    for (size_t i = 0; i < count; i++) {
        struct ce_pack pack = *packs[i];
        if (!ce_pack_read_table(cache, &arena, &pack, &ignored))
            pack.frames.count = 0;
        ce_index_add_pack(cache->index, &pack);
    }
    ce_index_end(cache->index);
    ce_arena_free(&arena);
}

/* Returns those of `packs` that are not among `others`. */
static struct ce_packs subtract(struct ce_arena *arena, const struct ce_packs *packs,
                                const struct ce_packs *others)
{
    struct ce_map names = {0};
    struct ce_packs rest = {0};
    CE_EACH (pack, others)
        ce_map_insert(&names, &(*pack)->name, sizeof(*pack)->name, *pack);
    CE_EACH (pack, packs)
        if (!ce_map_find(&names, &(*pack)->name, sizeof(*pack)->name))
            CE_PUSH(arena, &rest, *pack);
    ce_map_free(&names);
    return rest;
}

bool ce_pack_index_update(struct ce_cache *cache, struct ce_error *err)
{
    struct ce_objects objects = {0};
    struct ce_packs listed = {0};
    struct ce_packs indexed = ce_index_packs(cache->index);
    if (!ce_cache_list_objects(cache, CE_PACKS, "", &objects, err))
        return false;
    /* The oldest come first, so that the index ends up naming the newest pack with each chunk. */
    CE_SORT(&objects, ce_object_compare_newest_first);
    for (size_t i = objects.count; i--;) {
        struct ce_pack *pack = CE_NEW(cache->arena, struct ce_pack, 1);
        if (ce_pack_from_object(&objects.items[i], pack))
            CE_PUSH(cache->arena, &listed, pack);
    }
    struct ce_packs added = subtract(cache->arena, &listed, &indexed);
    struct ce_packs gone = subtract(cache->arena, &indexed, &listed);
    for (size_t at = 0; at < added.count; at += BATCH_SIZE) {
        if (!ce_os_check_interrupt(err))
            return false;
        add_batch(cache, added.items + at, CE_MIN(BATCH_SIZE, added.count - at));
    }
    if (gone.count)
        ce_index_drop_packs(cache->index, &gone);
    return true;
}
