/* Entries, packs, and the other objects of a cache. */
#include "fuzz.h"

#include "cache/format/entry.h"
#include "cache/format/index_file.h"
#include "cache/format/result.h"
#include "cache/format/v1.h"
#include "cudaenv/base/path.h"
#include <zstd.h>

/* Random bytes never pass a checksum, so the input is the body of an entry that is otherwise right.
 */
TARGET(legacy_entry, "\0\1\1.\1" D32 "\x7f\1\0\10\11\5" D32
                     "\4\0\0\1.\0\0\2\1\1a\0\0\2\12\1\0\21\4\2\1b\0\0\1\3\3\1c\0\0\1a\0")
{
    static const char fields[] = "\1k\0\0\0", digests[32];
    struct ce_buf bytes = {0}, again = {0};
    struct ce_entry entry, copy;
    ce_entry_decode(arena, &(struct ce_buf){(char *)data, size, size}, &entry, err);
    ce_v1_entry_decode(arena, &(struct ce_buf){(char *)data, size, size}, &entry, err);
    ce_buf_format(&bytes, "cudaenvE\1%c", (int)sizeof fields);
    ce_buf_add_bytes(&bytes, fields, sizeof fields);
    ce_put_checksum(&bytes);
    ce_put_number(&bytes, sizeof digests);
    ce_buf_add_bytes(&bytes, digests, sizeof digests);
    ce_put_number(&bytes, size);
    size_t start = bytes.size, room = ZSTD_compressBound(size);
    ce_buf_truncate(&bytes,
                    start + ZSTD_compress(ce_buf_extend(&bytes, room), room, data, size, 1));
    ce_put_checksum(&bytes);
    if (ce_v1_entry_decode(arena, &bytes, &entry, err)) {
        REQUIRE(ce_entry_decode_file_list(arena, &entry, err));
        CE_EACH (node, &entry.tree)
            REQUIRE(node->parent == CE_NO_NODE ||
                    (ce_path_is_plain(node->name) && !strchr(node->name, '/')));
        ce_entry_encode(arena, &entry, &again);
        REQUIRE(ce_entry_decode(arena, &again, &copy, err));
        REQUIRE(ce_entry_decode_file_list(arena, &copy, err) &&
                copy.tree.count == entry.tree.count);
    }
    ce_buf_free(&bytes);
    ce_buf_free(&again);
}

/* Wraps the input as an object of this magic and version. */
static struct ce_buf wrap(const char *magic, unsigned format, const char *data, size_t size)
{
    struct ce_buf bytes = {0};
    ce_put_magic(&bytes, magic, format);
    ce_buf_add_bytes(&bytes, data, size);
    ce_put_checksum(&bytes);
    return bytes;
}

#define LOCATIONS "\1" D32 "\x7f\0\1\0\10\11\5" D32 "\1\1\0\0\5"

TARGET(entry, "\0\0" LOCATIONS D32 "\5\1\5" D32)
{
    struct ce_buf bytes = wrap("cudaenvN", 2, "\7\1k\0\0\0\0\0", 8);
    struct ce_entry entry;
    ce_buf_add_bytes(&bytes, data, size);
    ce_put_checksum(&bytes);
    if (ce_entry_decode(arena, &bytes, &entry, err) && ce_entry_locate_file_list(&entry, err))
        for (const struct ce_extent *chunk = entry.list.chunks;
             chunk < entry.list.chunks + entry.list.chunk_count; chunk++)
            REQUIRE(chunk->offset + chunk->size <= entry.frames.items[chunk->frame].raw_size);
    ce_buf_free(&bytes);
}

TARGET(file_list, "\x1c\0\1\1.\0\3\0\0\1.\0\0\2\1\1a\0\0\1\12\4\1\1b\0\0\1\0" D32)
{
    struct ce_span span = {0, 0, 5};
    struct ce_entry entry = {
        .list = {.bytes = size ? data : "", .size = size, .digest = ce_sha256_of(data, size)},
        .spans = {.items = &span, .count = 1}};
    if (ce_entry_decode_file_list(arena, &entry, err))
        CE_EACH (node, &entry.tree)
            REQUIRE(node->parent == CE_NO_NODE ||
                    (ce_node_is_folder(&entry.tree.items[node->parent]) &&
                     ce_path_is_plain(node->name) && !strchr(node->name, '/')));
}

TARGET(index_file, "\1\1k\0\0\0\0\0\0\0\1\7\1" D32 "\11\1\7")
{
    struct ce_buf bytes = wrap("cudaenvI", 1, data, size);
    struct ce_index_file file = {0};
    ce_index_file_decode(arena, &bytes, &file);
    CE_EACH (summary, &file.entries)
        REQUIRE(ce_entry_key_is_valid(summary->info.key));
    ce_buf_free(&bytes);
    (void)err;
}

TARGET(result, D32 "\0\0\0\1\x28\xb5\x2f\xfd\x20\1\11\0\0x")
{
    struct ce_buf bytes = wrap("cudaenvR", 1, data, size), value = {0};
    struct ce_result result;
    if (ce_result_decode(&bytes, &result) && ce_result_unpack(&result, &value))
        REQUIRE(value.size == result.size);
    ce_buf_free(&bytes);
    ce_buf_free(&value);
    (void)arena;
    (void)err;
}

TARGET(pack, "\1" D32 "\11" D32 "\1\5" D32)
{
    struct ce_pack pack = {.name = ce_sha256_of(data, size), .size = size + 8 + 4 + 9};
    struct ce_buf tail = {0};
    ce_buf_add_bytes(&tail, data, size);
    for (size_t i = 0; i < CE_PACK_TRAILER_SIZE; i++)
        ce_buf_add_char(&tail, (char)(size >> 8 * i));
    if (ce_pack_decode_table(arena, &tail, &pack, err))
        CE_EACH (frame, &pack.frames)
            REQUIRE(frame->offset + frame->size < pack.size && frame->raw_size <= CE_FRAME_LIMIT);
    ce_buf_free(&tail);
}
