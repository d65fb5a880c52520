#include "index_file.h"

#include "cudaenv/core/text.h"

#define MAGIC "cudaenvI"
#define FORMAT 1
#define SAMPLES_PER_PACK 32

struct ce_entry_summary ce_entry_summarize(struct ce_arena *arena, const struct ce_entry *entry)
{
    struct ce_entry_summary summary = {.info = entry->info};
    struct ce_packs packs = ce_packs_of(arena, &entry->frames);
    summary.info.key = ce_copy(arena, entry->info.key);
    summary.info.labels = (struct ce_attributes){0};
    CE_EACH (pack, &packs)
        CE_PUSH(arena, &summary.packs, ce_short_digest(&(*pack)->name));
    return summary;
}

/* The first chunk of each frame is always taken, because another save of the same files meets that
 * one before the others. */
struct ce_pack_sample ce_pack_sample(struct ce_arena *arena, const struct ce_pack *pack)
{
    struct ce_pack_sample sample = {.name = pack->name, .size = pack->size};
    size_t total = 0;
    CE_EACH (frame, &pack->frames)
        total += frame->chunk_count;
    size_t step = total / SAMPLES_PER_PACK + 1;
    CE_EACH (frame, &pack->frames)
        for (size_t i = 0; i < frame->chunk_count; i += step)
            CE_PUSH(arena, &sample.chunks, ce_short_digest(&frame->chunks[i].digest));
    return sample;
}

static void put_short_digests(struct ce_buf *buf, const struct ce_short_digests *digests)
{
    ce_put_number(buf, digests->count);
    CE_EACH (digest, digests)
        ce_put_number(buf, *digest);
}

static struct ce_short_digests take_short_digests(struct ce_cursor *cursor, struct ce_arena *arena)
{
    struct ce_short_digests digests = {0};
    for (uint64_t count = ce_take_number(cursor, ce_cursor_left(cursor)); count--;)
        CE_PUSH(arena, &digests, ce_take_number(cursor, UINT64_MAX));
    return digests;
}

void ce_index_file_encode(const struct ce_index_file *file, struct ce_buf *bytes)
{
    ce_put_magic(bytes, MAGIC, FORMAT);
    ce_put_number(bytes, file->entries.count);
    CE_EACH (summary, &file->entries) {
        ce_put_text(bytes, summary->info.key);
        ce_put_signed(bytes, summary->info.created);
        ce_put_number(bytes, summary->info.files);
        ce_put_number(bytes, summary->info.bytes);
        ce_put_number(bytes, summary->info.stored);
        ce_put_number(bytes, 0);
        ce_put_number(bytes, summary->object_size);
        ce_put_number(bytes, (uint64_t)CE_MAX(summary->object_time, 0));
        put_short_digests(bytes, &summary->packs);
    }
    ce_put_number(bytes, file->packs.count);
    CE_EACH (sample, &file->packs) {
        ce_put_digest(bytes, &sample->name);
        ce_put_number(bytes, sample->size);
        put_short_digests(bytes, &sample->chunks);
    }
    ce_put_checksum(bytes);
}

static struct ce_entry_summary take_summary(struct ce_cursor *cursor, struct ce_arena *arena)
{
    struct ce_entry_summary summary = {.info.key = ce_take_text(cursor, arena, CE_KEY_LIMIT)};
    summary.info.created = ce_take_signed(cursor);
    summary.info.files = ce_take_number(cursor, CE_NODE_LIMIT);
    summary.info.bytes = ce_take_number(cursor, INT64_MAX);
    summary.info.stored = ce_take_number(cursor, INT64_MAX);
    ce_take_number(cursor, 1); /* This field is unused. */
    summary.object_size = ce_take_number(cursor, CE_ENTRY_LIMIT);
    summary.object_time = (int64_t)ce_take_number(cursor, INT64_MAX);
    summary.packs = take_short_digests(cursor, arena);
    cursor->bad |= !ce_entry_key_is_valid(summary.info.key);
    return summary;
}

void ce_index_file_decode(struct ce_arena *arena, const struct ce_buf *bytes,
                          struct ce_index_file *file)
{
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes->data, bytes->size);
    size_t entries_before = file->entries.count, packs_before = file->packs.count;
    ce_take_magic(&cursor, MAGIC, FORMAT);
    for (uint64_t count = ce_take_number(&cursor, bytes->size); count-- && !cursor.bad;)
        CE_PUSH(arena, &file->entries, take_summary(&cursor, arena));
    for (uint64_t count = ce_take_number(&cursor, bytes->size); count-- && !cursor.bad;) {
        struct ce_pack_sample sample = {.name = ce_take_digest(&cursor)};
        sample.size = ce_take_number(&cursor, CE_PACK_LIMIT);
        sample.chunks = take_short_digests(&cursor, arena);
        CE_PUSH(arena, &file->packs, sample);
    }
    if (!ce_cursor_is_done(&cursor)) {
        file->entries.count = entries_before;
        file->packs.count = packs_before;
    }
}
