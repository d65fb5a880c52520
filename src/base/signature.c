#include "cudaenv/base/signature.h"

#include "cudaenv/base/sha256.h"
#include "cudaenv/core/text.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#define PUBLIC_LABEL "cudaenv-public-1:"
#define SECRET_LABEL "cudaenv-secret-1:"
#define NO_ED25519 "this system's OpenSSL does not offer Ed25519"

static EVP_PKEY *openssl_key_of(const struct ce_secret_key *key)
{
    return EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, key->seed, sizeof key->seed);
}

static bool derive_public_key(struct ce_secret_key *key)
{
    EVP_PKEY *secret = openssl_key_of(key);
    size_t size = sizeof key->public_key.bytes;
    bool ok = secret && EVP_PKEY_get_raw_public_key(secret, key->public_key.bytes, &size) == 1;
    EVP_PKEY_free(secret);
    return ok;
}

bool ce_secret_key_generate(struct ce_secret_key *key, struct ce_error *err)
{
    if (RAND_priv_bytes(key->seed, sizeof key->seed) != 1)
        return ce_fail(err, CE_FAILED, "OpenSSL has no source of random numbers");
    return derive_public_key(key) || ce_fail(err, CE_UNSUPPORTED, NO_ED25519);
}

bool ce_sign(const struct ce_secret_key *key, const void *message, size_t size,
             struct ce_signature *signature, struct ce_error *err)
{
    EVP_PKEY *secret = openssl_key_of(key);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    size_t signature_size = sizeof signature->bytes;
    bool ok = secret && context && EVP_DigestSignInit(context, NULL, NULL, NULL, secret) == 1 &&
              EVP_DigestSign(context, signature->bytes, &signature_size, message, size) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(secret);
    return ok || ce_fail(err, CE_UNSUPPORTED, NO_ED25519);
}

bool ce_signature_is_valid(const struct ce_public_key *key, const void *message, size_t size,
                           const struct ce_signature *signature)
{
    EVP_PKEY *public =
        EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key->bytes, sizeof key->bytes);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool valid =
        public && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, public) == 1 &&
        EVP_DigestVerify(context, signature->bytes, sizeof signature->bytes, message, size) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(public);
    return valid;
}

/* Both kinds of key are as long as a digest, so they borrow its hex form. */
static const char *key_text(struct ce_arena *arena, const char *label, const unsigned char *bytes)
{
    struct ce_digest digest;
    memcpy(digest.bytes, bytes, sizeof digest.bytes);
    return ce_format(arena, "%s%s", label, ce_digest_hex(&digest).text);
}

static bool parse_key(const char *text, const char *label, unsigned char *bytes)
{
    const char *hex = ce_after(text, label);
    struct ce_digest digest;
    if (!hex || !ce_digest_parse(hex, &digest))
        return false;
    memcpy(bytes, digest.bytes, sizeof digest.bytes);
    return true;
}

const char *ce_public_key_text(struct ce_arena *arena, const struct ce_public_key *key)
{
    return key_text(arena, PUBLIC_LABEL, key->bytes);
}

bool ce_public_key_parse(const char *text, struct ce_public_key *key)
{
    return parse_key(text, PUBLIC_LABEL, key->bytes);
}

const char *ce_secret_key_text(struct ce_arena *arena, const struct ce_secret_key *key)
{
    return key_text(arena, SECRET_LABEL, key->seed);
}

bool ce_secret_key_parse(const char *text, struct ce_secret_key *key)
{
    return parse_key(text, SECRET_LABEL, key->seed) && derive_public_key(key);
}
