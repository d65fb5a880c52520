/* The key with which this process signs, and the keys whose signatures it accepts. */
#ifndef CUDAENV_CACHE_REPO_TRUST_H
#define CUDAENV_CACHE_REPO_TRUST_H

#include "cache/format/fields.h"

struct ce_trust {
    const struct ce_secret_key *signing_key; /* or NULL */
    bool signing_key_is_empty;               /* Its variable is set, but holds nothing. */
    /* With none, signatures are not checked. With some, the signing key is among them. */
    struct {
        CE_VECTOR(struct ce_public_key);
    } keys;
};

/* Reads CUDAENV_CACHE_SIGNING_KEY and CUDAENV_CACHE_TRUSTED_KEYS. No error quotes their values.
 * An empty one is an error, except that a job with trusted keys can read without its signing key.
 */
bool ce_trust_load(struct ce_arena *arena, struct ce_trust *trust, struct ce_error *err);
/* Signs the id of an entry or a result. Without a signing key, it leaves the object unsigned.
 * With an empty one, it fails. */
bool ce_trust_sign(const struct ce_trust *trust, const struct ce_digest *id,
                   struct ce_signing *signing, struct ce_error *err);
/* Returns why the object with this id must not be used, as a phrase that starts with "it", or NULL
 * if it may be. */
const char *ce_trust_refusal(const struct ce_trust *trust, struct ce_arena *arena,
                             const struct ce_digest *id, const struct ce_signing *signing);

#endif
