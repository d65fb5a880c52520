#include "../../unit.h"

#include "cache/format/pack.h"

PROPERTY(a_cut_follows_the_content)
{
    static unsigned char bytes[2 * CE_CHUNK_MOST];
    static bool filled;
    for (size_t i = 0; !filled && i < sizeof bytes; i++)
        bytes[i] = (unsigned char)random_below(256);
    filled = true;
    const unsigned char *start = bytes + random_below(CE_CHUNK_MOST - 1);
    size_t length = ce_chunk_length(start, CE_CHUNK_MOST);
    EXPECT(length > CE_CHUNK_LEAST && length <= CE_CHUNK_MOST);
    if (length > CE_CHUNK_LEAST + 1 && length < CE_CHUNK_MOST)
        EXPECT(ce_chunk_length(start + 1, CE_CHUNK_MOST) == length - 1);
}
