#include "../unit.h"

#include "cudaenv/net/redact.h"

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
