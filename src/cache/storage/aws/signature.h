/* AWS's Signature Version 4. libcurl's own signing is not used, since its results differ between
 * versions and older ones lack it. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_SIGNATURE_H
#define CUDAENV_CACHE_STORAGE_AWS_SIGNATURE_H

#include "cudaenv/net/http.h"

struct ce_aws_keys {
    const char *id;
    const char *secret;
    const char *token; /* NULL unless the keys are temporary */
    int64_t expires;   /* nanoseconds since 1970, or 0 when no end is known */
};

struct ce_aws_signer {
    struct ce_aws_keys keys;
    const char *region;
    const char *service; /* such as "s3" */
    int64_t now;         /* nanoseconds since 1970 */
};

/* Appends the headers that sign a request. `url` must be in the form that AWS signs: encoded, and
 * with a sorted query in which each name has its "=".
 *
 * The request's own headers stay unsigned, except those that start with "x-goog-". Google refuses
 * them beside any "x-amz-" header, so such a request is signed in Google's variant of the scheme.
 */
void ce_aws_sign(const struct ce_aws_signer *signer, const struct ce_http_request *request,
                 const struct ce_url *url, struct ce_arena *arena, struct ce_strings *headers);

#endif
