/* Entries and packs. */
#include "fuzz.h"

#include "cache/format/entry.h"
#include "cudaenv/base/encoding.h"
#include "cudaenv/base/path.h"
#include <zstd.h>

/* Random bytes never pass a seal, so the input is the body of an entry that is otherwise right. */
TARGET(entry, "\0\1\1.\1" D32 "\x7f\1\0\10\11\5" D32
              "\4\0\0\1.\0\0\2\1\1a\0\0\2\12\1\0\21\4\2\1b\0\0\1\3\3\1c\0\0\1a\0")
{
    static const char fields[] = "\1k\0\0\0", digests[32];
    struct ce_buf bytes = {0}, again = {0};
    struct ce_entry entry, copy;
    ce_entry_decode(arena, &(struct ce_buf){(char *)data, size, size}, &entry, err);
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
    if (ce_entry_decode(arena, &bytes, &entry, err)) {
        CE_EACH (node, &entry.tree)
            REQUIRE(node->parent == CE_NO_NODE ||
                    (ce_path_is_plain(node->name) && !strchr(node->name, '/')));
        ce_entry_encode(arena, &entry, &again);
        REQUIRE(ce_entry_decode(arena, &again, &copy, err) && copy.tree.count == entry.tree.count);
    }
    ce_buf_free(&bytes);
    ce_buf_free(&again);
}

TARGET(pack, "\1" D32 "\11" D32 "\1\5" D32)
{
    struct ce_pack pack = {.size = size + 8 + 4 + 9};
    if (ce_pack_parse_table(arena, data, size, &pack, err))
        CE_EACH (frame, &pack.frames)
            REQUIRE(frame->offset + frame->size < pack.size && frame->raw_size <= CE_FRAME_LIMIT);
}
