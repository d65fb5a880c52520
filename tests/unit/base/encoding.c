#include "../unit.h"

#include "cudaenv/base/encoding.h"

PROPERTY(checksummed_values_read_back_unless_a_bit_flips)
{
    struct ce_buf bytes = {0};
    int64_t number = (int64_t)((uint64_t)random_below(1u << 31) << random_below(34));
    const char *text = random_text(arena, "ab\xff", 200);
    ce_put_signed(&bytes, number);
    ce_put_text(&bytes, text);
    ce_put_checksum(&bytes);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    EXPECT(ce_take_signed(&cursor) == number && ce_equal(ce_take_text(&cursor, arena, 200), text));
    EXPECT(!cursor.bad && !ce_cursor_left(&cursor));
    ((unsigned char *)bytes.data)[random_below((unsigned)bytes.size)] ^=
        (unsigned char)(1 << random_below(8));
    EXPECT(ce_cursor_over_checksummed(bytes.data, bytes.size).bad);
    ce_buf_free(&bytes);
}
