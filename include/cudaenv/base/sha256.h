/* SHA-256, by OpenSSL. */
#ifndef CUDAENV_BASE_SHA256_H
#define CUDAENV_BASE_SHA256_H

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
bool ce_sha256_of_file(const char *path, struct ce_digest *digest, struct ce_error *err);

bool ce_digest_equal(const struct ce_digest *a, const struct ce_digest *b);
/* Writes the digest in lower-case hex. The result lives until the end of the expression, which is
 * enough for an argument of printf. */
struct ce_digest_text ce_digest_hex(const struct ce_digest *digest);
/* Returns 64 random hex digits, for names that no other process or machine will choose. */
struct ce_digest_text ce_random_name(void);
/* Accepts exactly 64 hex digits, of either case. */
bool ce_digest_parse(const char *text, struct ce_digest *digest);

#endif
