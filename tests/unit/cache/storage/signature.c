#include "../../unit.h"

#include "cache/storage/aws/signature.h"
#include "cudaenv/os/os.h"

/* Signs a GET with the keys, the bucket and the date of the examples in S3's API reference. */
static struct ce_strings signed_headers(struct ce_arena *arena, const char *query,
                                        const char *token)
{
    struct ce_aws_signer signer = {
        .keys = {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", token, 0},
        .region = "us-east-1",
        .service = "s3",
        .now = 1369353600 * CE_SECOND};
    struct ce_url url = {"https", "", "examplebucket.s3.amazonaws.com", "/", query};
    struct ce_strings headers = {0};
    ce_aws_sign(&signer, &(struct ce_http_request){0}, &url, arena, &headers);
    return headers;
}

TEST(signatures_are_those_of_the_s3_api_reference)
{
    static const char *const cases[][2] = {
        {"lifecycle=", "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"},
        {"max-keys=2&prefix=J", "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"},
    };
    for (size_t i = 0; i < CE_COUNT(cases); i++) {
        struct ce_strings headers = signed_headers(arena, cases[i][0], NULL);
        EXPECT(ce_strings_has(&headers, "x-amz-date: 20130524T000000Z"));
        EXPECT(ce_ends_with(headers.items[headers.count - 1], cases[i][1]));
    }
}

TEST(a_session_token_is_sent_and_signed)
{
    struct ce_strings headers = signed_headers(arena, "", "t/+=");
    EXPECT(ce_strings_has(&headers, "x-amz-security-token: t/+="));
    EXPECT(strstr(headers.items[headers.count - 1], "x-amz-date;x-amz-security-token,") != NULL);
}
