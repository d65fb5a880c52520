#include "../../unit.h"

#include "cache/format/v1.h"

#include <zstd.h>

#define PACK "0123456789abcdef0123456789abcdef\x7f"
#define FRAME(offset)                                                                              \
    "\0" offset "\11\5"                                                                            \
    "0123456789abcdef0123456789abcdef"
/* No folder, no patterns, one pack, and two frames of five bytes. */
#define START "\0\0\1" PACK "\2" FRAME("\10") FRAME("\21")

/* Makes the object of this body, whose extents all have one digest. */
static bool decode(struct ce_arena *arena, const char *body, size_t size, size_t extents,
                   struct ce_entry *entry)
{
    static const char header[] = "cudaenvE\1\6\1k\0\0\0", digest[32];
    char packed[1000];
    struct ce_buf bytes = {0};
    struct ce_error err;
    ce_buf_add_bytes(&bytes, header, sizeof header);
    ce_put_checksum(&bytes);
    ce_put_number(&bytes, extents * sizeof digest);
    while (extents--)
        ce_buf_add_bytes(&bytes, digest, sizeof digest);
    ce_put_number(&bytes, size);
    ce_buf_add_bytes(&bytes, packed, ZSTD_compress(packed, sizeof packed, body, size, 1));
    ce_put_checksum(&bytes);
    bool ok = ce_v1_entry_decode(arena, &bytes, entry, &err) &&
              ce_entry_decode_file_list(arena, entry, &err);
    ce_buf_free(&bytes);
    return ok;
}

TEST(a_frame_with_only_second_copies_of_chunks_is_dropped)
{
    /* One file has the chunk in the second frame, and again in the first. */
    static const char body[] = START "\1\2\0\1a\0\0\2\12\2\0\12\1\0";
    struct ce_entry entry = {0};
    EXPECT(decode(arena, body, sizeof body, 2, &entry) && entry.frames.count == 1);
    CE_EACH (frame, &entry.frames)
        EXPECT(frame->offset == 17 && frame->chunk_count == 1 && frame->pack->bare_name);
    CE_EACH (node, &entry.tree)
        EXPECT(node->state.size == 10 && node->extents[1].frame == 0);
}

TEST(a_node_cannot_go_back_into_a_folder_that_has_ended)
{
    /* The folder "." has the folders "a" and "b", and "c" follows in one of those. */
    static const char in_b[] = START "\4\0\0\1.\0\0\0\1\1a\0\0\0\2\1b\0\0\0\1\1c\0\0";
    static const char in_a[] = START "\4\0\0\1.\0\0\0\1\1a\0\0\0\2\1b\0\0\0\2\1c\0\0";
    struct ce_entry entry;
    EXPECT(decode(arena, in_b, sizeof in_b, 0, &entry) && entry.tree.items[3].parent == 2);
    EXPECT(!decode(arena, in_a, sizeof in_a, 0, &entry));
}
