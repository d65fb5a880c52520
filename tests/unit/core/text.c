#include "../unit.h"

TEST(a_byte_that_is_not_utf8_is_a_character_by_itself)
{
    const char *text = ce_skip_bom("\xEF\xBB\xBFz\xC3\xA9\xF0\x9F\x99\x82\xC0\xAF\xE2\x82");
    const uint32_t codes[] = {'z',
                              0xE9,
                              0x1F642,
                              CE_NOT_UTF8 + 0xC0,
                              CE_NOT_UTF8 + 0xAF,
                              CE_NOT_UTF8 + 0xE2,
                              CE_NOT_UTF8 + 0x82};
    for (size_t i = 0; i < CE_COUNT(codes); i++)
        EXPECT(ce_utf8_next(&text) == codes[i]);
    EXPECT(!*text);
}
