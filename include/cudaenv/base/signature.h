/* Ed25519 signatures, by OpenSSL, and the text form of their keys. */
#ifndef CUDAENV_BASE_SIGNATURE_H
#define CUDAENV_BASE_SIGNATURE_H

#include "cudaenv/core/memory.h"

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

#endif
