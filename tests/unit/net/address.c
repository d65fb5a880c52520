#include "../unit.h"

#include "cudaenv/net/address.h"

/* Returns the address, or "refused". */
static const char *parsed(struct ce_arena *arena, const char *text)
{
    const char *address;
    struct ce_error err;
    if (ce_address_parse(arena, "the setting", text, &address, &err))
        return address;
    EXPECT(err.kind == CE_USAGE && !strstr(err.message, text));
    return "refused";
}

TEST(addresses_are_taken_as_people_type_them)
{
    static const char *const cases[][2] = {
        {"/a b/c", "/a b/c"},
        {"file:///a%20b", "/a b"},
        {"FILE://localhost/a", "/a"},
        {" HTTPS://host/a\n", "https://host/a"},
        {"http://host/a b#\xc3\xa9[1]%41", "http://host/a%20b%23%C3%A9%5B1%5D%41"},
        {"http://[::1]:8080/a?sig=x%2By", "http://[::1]:8080/a?sig=x%2By"},
        {"https://me@corp.example:p#w@host/", "https://me%40corp.example:p%23w@host/"},
        {"file://server/a", "refused"},
        {"me:pw@host/a", "refused"},
        {"token@host/a", "refused"},
        {"https:/host/t/token/a", "refused"},
        {"host.example/t/token/a", "refused"},
        {"host/a?sig=1", "refused"},
        {"/jobs/a:b@2", "/jobs/a:b@2"},
        {"ftp://host/a", "refused"},
        {"https://", "refused"},
        {"https:///a", "refused"},
        {"https://host:port/a", "refused"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(parsed(arena, cases[i][0]), cases[i][1]));
}

TEST(a_joined_url_keeps_its_login_and_query)
{
    static const char *const cases[][3] = {
        {"https://u:p@host/a?sig=1", "b c/", "https://u:p@host/a/b%20c/?sig=1"},
        {"https://host/a/b/", "../c?d", "https://host/a/c%3Fd"},
        {"https://host", "../../a", "https://host/a"},
        {"/a/b", "../c d", "/a/c d"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(ce_address_join(arena, cases[i][0], cases[i][1]), cases[i][2]));
}

TEST(places_that_are_shown_alike_keep_their_own_identity)
{
    EXPECT(ce_equal(ce_address_identity(arena, "https://u:p@host/t/a?b=c@d"), "https://host/t/a"));
}

static bool same_origin(struct ce_arena *arena, const char *a, const char *b)
{
    struct ce_url first, second;
    struct ce_error err;
    EXPECT(ce_url_parse(arena, a, &first, &err));
    EXPECT(ce_url_parse(arena, b, &second, &err));
    return ce_url_same_origin(&first, &second);
}

TEST(an_origin_is_a_scheme_a_host_and_a_port)
{
    EXPECT(same_origin(arena, "https://u:p@Host/a", "https://host/b?c"));
    EXPECT(!same_origin(arena, "https://host/", "http://host/"));
    EXPECT(!same_origin(arena, "https://host/", "https://host:444/"));
    EXPECT(!same_origin(arena, "https://host/", "https://host@other/"));
    EXPECT(!same_origin(arena, "https://host/", "https://other/@host/"));
}
