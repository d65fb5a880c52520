#include "cudaenv/base/sha256.h"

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
