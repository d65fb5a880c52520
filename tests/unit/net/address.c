#include "../unit.h"

#include "cudaenv/core/text.h"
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

TEST(only_the_harmless_parts_of_an_address_are_shown)
{
    static const char *const cases[][2] = {
        {"https://u:p@host:8/a%20b/x86_64/12.2/c.tar?s=1",
         "https://host:8/a%20b/x86_64/12.2/c.tar"},
        {"http://[::1]:9/a?user=me@example.org&token=x", "http://[::1]:9/a"},
        {"HTTPS://me@corp.example:p#w@host/a#x", "HTTPS://host/a"},
        {"https://host/api/T/x/token/y/z", "https://host/api/T/***/token/***/z"},
        {"https://host/k3Jd8sLq0ZpX7vNm/org/a", "https://host/***/org/a"},
        {"https://host/0f8fad5b-d9cb-469f-a165-70867728950e/a", "https://host/***/a"},
        {"https://host/a;session=x/b%23key=x", "https://host/***/***"},
        {"https://me:password/a", "https://***"},
        {"s3://id:a/b@bucket/a", "s3://bucket/a"},
        {"/work/https:/u:p@host/a", "/work/https:/host/a"},
        {"u:p@host/a", "host/a"},
        {"u:p@https://host/a", "***"},
        {"file:///t/a@2?x", "file:///t/a@2"},
        {"C:/jobs/a@2/t/b", "C:/jobs/a@2/t/b"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++)
        EXPECT(ce_equal(ce_redact_address(arena, cases[i][0]), cases[i][1]));
}

PROPERTY(no_password_is_shown_whatever_it_holds)
{
    const char *url = ce_format(arena, "https://me:x%sx@host/t/secret/a?secret",
                                random_text(arena, "x1/?@:#% ", 8));
    EXPECT(ce_equal(ce_redact_address(arena, url), "https://host/t/***/a"));
}

PROPERTY(no_query_is_shown_whatever_it_holds)
{
    const char *login =
        random_below(2) ? "" : ce_format(arena, "me:Z%s@", random_text(arena, "Z/?#=", 5));
    const char *url = ce_format(arena, "https://%shost%s?Z=%s", login, random_below(2) ? "/a" : "",
                                random_text(arena, "Z/?@:#=&. ", 12));
    EXPECT(!strchr(ce_redact_address(arena, url), 'Z'));
}

TEST(a_message_keeps_all_but_the_secrets)
{
    const char *plain = "write https://host:port, s3://BUCKET/PREFIX, https://... or file:///t/a";
    EXPECT(ce_equal(ce_redact_text(arena, plain), plain));
    EXPECT(ce_equal(ce_redact_text(arena, "at 'https://u:p@a/b?c=d': 401\n(url=ftp://p@a)"),
                    "at 'https://a/b': 401\n(url=ftp://a)"));
}
