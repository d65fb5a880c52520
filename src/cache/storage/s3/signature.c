#include "signature.h"

#include "cudaenv/base/sha256.h"
#include "cudaenv/core/text.h"

#include <openssl/hmac.h>

static struct ce_digest hmac(const void *key, size_t size, const char *text)
{
    struct ce_digest digest;
    HMAC(EVP_sha256(), key, (int)size, (const unsigned char *)text, strlen(text), digest.bytes,
         NULL);
    return digest;
}

static const char *hex_digest(struct ce_arena *arena, const void *bytes, size_t size)
{
    struct ce_digest digest = ce_sha256_of(bytes, size);
    return ce_copy(arena, ce_digest_hex(&digest).text);
}

/* The signing key is the secret, hashed with each part of the scope in turn. */
static struct ce_digest signature_of(struct ce_arena *arena, const struct ce_aws_keys *keys,
                                     const char *time, const char *scope, const char *canonical)
{
    struct ce_strings steps = ce_split(arena, scope, '/');
    const char *secret = ce_format(arena, "AWS4%s", keys->secret);
    struct ce_digest key = hmac(secret, strlen(secret), steps.items[0]);
    for (size_t i = 1; i < steps.count; i++)
        key = hmac(&key, sizeof key, steps.items[i]);
    return hmac(&key, sizeof key,
                ce_format(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", time, scope,
                          hex_digest(arena, canonical, strlen(canonical))));
}

void ce_aws_sign(const struct ce_aws_signer *signer, const struct ce_http_request *request,
                 const struct ce_url *url, struct ce_arena *arena, struct ce_strings *headers)
{
    struct ce_strings parts =
        ce_words(arena, ce_replace(arena, ce_format_time(arena, signer->now), " ", "T"), "-:");
    const char *time = ce_format(arena, "%sZ", ce_join(arena, &parts, ""));
    /* A pack carries digests of its own, so it is not read a second time for this one. */
    const char *payload = request->upload_file
                              ? "UNSIGNED-PAYLOAD"
                              : hex_digest(arena, request->upload, request->upload_size);
    /* These are in the order that the signature needs, and the last is optional. */
    const char *pairs[][2] = {{"host", url->host},
                              {"x-amz-content-sha256", payload},
                              {"x-amz-date", time},
                              {"x-amz-security-token", signer->keys.token}};
    struct ce_strings names = {0}, lines = {0};
    for (size_t i = 0; i < CE_COUNT(pairs) && pairs[i][1]; i++) {
        CE_PUSH(arena, &names, pairs[i][0]);
        CE_PUSH(arena, &lines, ce_format(arena, "%s:%s\n", pairs[i][0], pairs[i][1]));
        CE_PUSH(arena, headers, ce_format(arena, "%s: %s", pairs[i][0], pairs[i][1]));
    }
    const char *signed_names = ce_join(arena, &names, ";");
    const char *canonical =
        ce_format(arena, "%s\n%s\n%s\n%s\n%s\n%s", request->method ? request->method : "GET",
                  url->path, url->query, ce_join(arena, &lines, ""), signed_names, payload);
    const char *scope =
        ce_format(arena, "%.8s/%s/%s/aws4_request", time, signer->region, signer->service);
    struct ce_digest signature = signature_of(arena, &signer->keys, time, scope, canonical);
    CE_PUSH(arena, headers,
            ce_format(
                arena,
                "Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
                signer->keys.id, scope, signed_names, ce_digest_hex(&signature).text));
}
