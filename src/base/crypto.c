#include "cudaenv/base/crypto.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct ce_sha256 {
    EVP_MD_CTX *context;
};

static const EVP_MD *fetched;

static void fetch(void)
{
    fetched = EVP_MD_fetch(NULL, "SHA256", NULL);
}

/* EVP_sha256() would be looked up again, under a lock, for every message. */
static const EVP_MD *algorithm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fetch);
    return fetched;
}

struct ce_sha256 *ce_sha256_new(void)
{
    struct ce_sha256 *hash = ce_resize(NULL, 1, sizeof *hash);
    hash->context = EVP_MD_CTX_new();
    if (!hash->context || !EVP_DigestInit_ex(hash->context, algorithm(), NULL))
        abort();
    return hash;
}

void ce_sha256_add(struct ce_sha256 *hash, const void *bytes, size_t size)
{
    if (!EVP_DigestUpdate(hash->context, bytes, size))
        abort();
}

struct ce_digest ce_sha256_finish(struct ce_sha256 *hash)
{
    struct ce_digest digest;
    if (!EVP_DigestFinal_ex(hash->context, digest.bytes, NULL) ||
        !EVP_DigestInit_ex(hash->context, NULL, NULL))
        abort();
    return digest;
}

void ce_sha256_free(struct ce_sha256 *hash)
{
    if (hash)
        EVP_MD_CTX_free(hash->context);
    free(hash);
}

struct ce_digest ce_sha256_of(const void *bytes, size_t size)
{
    struct ce_digest digest;
    if (!EVP_Digest(bytes, size, digest.bytes, NULL, algorithm(), NULL))
        abort();
    return digest;
}

struct ce_digest ce_digest_finish(struct ce_buf *bytes)
{
    const struct ce_digest digest = ce_sha256_of(ce_buf_text(bytes), bytes->size);
    ce_buf_free(bytes);
    return digest;
}

bool ce_sha256_of_file(const char *path, struct ce_digest *digest, struct ce_error *err)
{
    struct ce_file file;
    if (!ce_os_open(path, CE_OPEN_READ, &file, err))
        return false;
    struct ce_sha256 *hash = ce_sha256_new();
    char block[64 * CE_KIB];
    size_t size = sizeof block;
    bool ok = true;
    for (uint64_t at = 0; ok && size == sizeof block; at += size) {
        ok = ce_os_read(&file, at, block, sizeof block, &size, err);
        ce_sha256_add(hash, block, size);
    }
    *digest = ce_sha256_finish(hash);
    ce_sha256_free(hash);
    ce_os_close_quietly(&file);
    return ok;
}

bool ce_digest_equal(const struct ce_digest *a, const struct ce_digest *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

struct ce_digest_text ce_digest_hex(const struct ce_digest *digest)
{
    static const char digits[] = "0123456789abcdef";
    struct ce_digest_text hex = {0};
    for (size_t i = 0; i < sizeof digest->bytes; i++) {
        hex.text[2 * i] = digits[digest->bytes[i] >> 4];
        hex.text[2 * i + 1] = digits[digest->bytes[i] & 15];
    }
    return hex;
}

struct ce_digest_text ce_random_name(void)
{
    struct ce_digest random;
    if (RAND_bytes(random.bytes, sizeof random.bytes) != 1)
        abort();
    return ce_digest_hex(&random);
}

bool ce_digest_parse(const char *text, struct ce_digest *digest)
{
    if (strlen(text) != 2 * sizeof digest->bytes)
        return false;
    for (size_t i = 0; i < sizeof digest->bytes; i++) {
        int high = OPENSSL_hexchar2int((unsigned char)text[2 * i]);
        int low = OPENSSL_hexchar2int((unsigned char)text[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        digest->bytes[i] = (unsigned char)(high << 4 | low);
    }
    return true;
}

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

char *ce_base64(struct ce_arena *arena, const char *text)
{
    unsigned char *encoded = ce_alloc(arena, strlen(text) / 3 + 2, 4);
    EVP_EncodeBlock(encoded, (const unsigned char *)text, (int)strlen(text));
    return (char *)encoded;
}
