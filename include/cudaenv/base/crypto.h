/* What OpenSSL does for us: SHA-256, random names, Ed25519 signatures and base64. */
#ifndef CUDAENV_BASE_CRYPTO_H
#define CUDAENV_BASE_CRYPTO_H

#include "cudaenv/core/memory.h"

struct ce_digest {
    unsigned char bytes[32];
};

struct ce_digest_text {
    char text[65];
};

struct ce_sha256;

struct ce_sha256 *ce_sha256_new(void);
void ce_sha256_add(struct ce_sha256 *hash, const void *bytes, size_t size);
/* Returns the digest, and leaves the hash ready for the next message. */
struct ce_digest ce_sha256_finish(struct ce_sha256 *hash);
void ce_sha256_free(struct ce_sha256 *hash);

struct ce_digest ce_sha256_of(const void *bytes, size_t size);
/* Returns the digest of the bytes, and frees them. */
struct ce_digest ce_digest_finish(struct ce_buf *bytes);
bool ce_sha256_of_file(const char *path, struct ce_digest *digest, struct ce_error *err);

bool ce_digest_equal(const struct ce_digest *a, const struct ce_digest *b);
/* Writes the digest in lower-case hex. The result lives until the end of the expression, which is
 * enough for an argument of printf. */
struct ce_digest_text ce_digest_hex(const struct ce_digest *digest);
/* Returns 64 random hex digits, for names that no other process or machine will choose. */
struct ce_digest_text ce_random_name(void);
/* Accepts exactly 64 hex digits, of either case. */
bool ce_digest_parse(const char *text, struct ce_digest *digest);

/* Signatures, and the text form of their keys. */

struct ce_public_key {
    unsigned char bytes[32];
};

struct ce_secret_key {
    unsigned char seed[32];
    struct ce_public_key public_key;
};

struct ce_signature {
    unsigned char bytes[64];
};

/* These two fail only where OpenSSL lacks Ed25519, as it does in FIPS mode. */
bool ce_secret_key_generate(struct ce_secret_key *key, struct ce_error *err);
bool ce_sign(const struct ce_secret_key *key, const void *message, size_t size,
             struct ce_signature *signature, struct ce_error *err);
bool ce_signature_is_valid(const struct ce_public_key *key, const void *message, size_t size,
                           const struct ce_signature *signature);

/* A key's text is "cudaenv-public-1:" or "cudaenv-secret-1:", and then 64 hex digits. The parsers
 * accept nothing else, not even space around it. */
const char *ce_public_key_text(struct ce_arena *arena, const struct ce_public_key *key);
bool ce_public_key_parse(const char *text, struct ce_public_key *key);
const char *ce_secret_key_text(struct ce_arena *arena, const struct ce_secret_key *key);
bool ce_secret_key_parse(const char *text, struct ce_secret_key *key);

char *ce_base64(struct ce_arena *arena, const char *text);

#endif
