#include "signature.h"

#include "cudaenv/base/crypto.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <openssl/hmac.h>

#define HASHED_BODY_LIMIT CE_MIB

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

/* The names in which Google's variant of the scheme differs. */
struct variant {
    const char *scheme;
    const char *header_prefix;
    const char *service; /* NULL where the signer names it */
};

static const struct variant amazon = {"AWS4", "x-amz-", NULL};
static const struct variant google = {"GOOG4", "x-goog-", "storage"};

/* The signing key is the secret, hashed with each part of the scope in turn. */
static struct ce_digest signature_of(struct ce_arena *arena, const char *secret, const char *scope,
                                     const char *text)
{
    struct ce_strings steps = ce_split(arena, scope, '/');
    struct ce_digest key = hmac(secret, strlen(secret), steps.items[0]);
    for (size_t i = 1; i < steps.count; i++)
        key = hmac(&key, sizeof key, steps.items[i]);
    return hmac(&key, sizeof key, text);
}

/* Returns the time as "20260131T140509Z". */
static const char *compact_time(struct ce_arena *arena, int64_t time)
{
    struct ce_strings parts =
        ce_words(arena, ce_replace(arena, ce_format_time(arena, time), " ", "T"), "-:");
    return ce_format(arena, "%sZ", ce_join(arena, &parts, ""));
}

/* Returns the lines of the canonical request for these headers, and sets the list of their names.
 */
static const char *canonical_headers(struct ce_arena *arena, struct ce_strings *headers,
                                     const char **joined_names)
{
    struct ce_strings names = {0};
    struct ce_buf lines = {0};
    ce_strings_sort(headers);
    CE_EACH (header, headers) {
        size_t size = strcspn(*header, ":");
        CE_PUSH(arena, &names, ce_copy_bytes(arena, *header, size));
        ce_buf_format(&lines, "%.*s:%s\n", (int)size, *header, ce_trim(arena, *header + size + 1));
    }
    *joined_names = ce_join(arena, &names, ";");
    return ce_buf_finish(&lines, arena);
}

void ce_aws_sign(const struct ce_aws_signer *signer, const struct ce_http_request *request,
                 const struct ce_url *url, struct ce_arena *arena, struct ce_strings *headers)
{
    assert(signer->keys.id && signer->keys.secret);
    struct ce_strings covered = {0};
    CE_EACH (header, &request->headers)
        if (ce_after(*header, google.header_prefix))
            CE_PUSH(arena, &covered, *header);
    const struct variant *variant = covered.count ? &google : &amazon;
    const char *prefix = variant->header_prefix, *time = compact_time(arena, signer->now);
    /* A large body carries digests of its own, so it is not read once more for this one. */
    const char *payload = request->upload_size > HASHED_BODY_LIMIT
                              ? "UNSIGNED-PAYLOAD"
                              : hex_digest(arena, request->upload, request->upload_size);

    size_t first_added = headers->count;
    CE_PUSH(arena, headers, ce_format(arena, "host: %s", url->host));
    CE_PUSH(arena, headers, ce_format(arena, "%scontent-sha256: %s", prefix, payload));
    CE_PUSH(arena, headers, ce_format(arena, "%sdate: %s", prefix, time));
    if (signer->keys.token)
        CE_PUSH(arena, headers,
                ce_format(arena, "%ssecurity-token: %s", prefix, signer->keys.token));
    for (size_t i = first_added; i < headers->count; i++)
        CE_PUSH(arena, &covered, headers->items[i]);

    const char *names, *lines = canonical_headers(arena, &covered, &names);
    const char *canonical =
        ce_format(arena, "%s\n%s\n%s\n%s\n%s\n%s", request->method ? request->method : "GET",
                  url->path, url->query, lines, names, payload);
    const char *scope = ce_format(arena, "%.8s/%s/%s/%s_request", time, signer->region,
                                  variant->service ? variant->service : signer->service,
                                  ce_lower(arena, variant->scheme));
    const char *text = ce_format(arena, "%s-HMAC-SHA256\n%s\n%s\n%s", variant->scheme, time, scope,
                                 hex_digest(arena, canonical, strlen(canonical)));
    const char *secret = ce_format(arena, "%s%s", variant->scheme, signer->keys.secret);
    struct ce_digest signature = signature_of(arena, secret, scope, text);
    CE_PUSH(arena, headers,
            ce_format(arena,
                      "Authorization: %s-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, "
                      "Signature=%s",
                      variant->scheme, signer->keys.id, scope, names,
                      ce_digest_hex(&signature).text));
}
