/* AWS's settings, and its Signature Version 4. */
#ifndef CUDAENV_CACHE_STORAGE_S3_AWS_H
#define CUDAENV_CACHE_STORAGE_S3_AWS_H

#include "cudaenv/net/http.h"

struct ce_aws {
    const char *key_id; /* NULL for anonymous requests */
    const char *secret;
    const char *token;
    const char *region;
    const char *endpoint; /* NULL for AWS's own */
};

/* From the variables, and then from the profile in the shared files. Asks no metadata service. */
bool ce_aws_load(struct ce_arena *arena, struct ce_aws *aws, struct ce_error *err);
/* Adds the headers that sign a request to S3. The URL must be as S3 would write it: encoded, with
 * a sorted query. libcurl's own signing is not used, since it differs between versions. */
void ce_aws_sign(const struct ce_aws *aws, const struct ce_http_request *request, int64_t now,
                 struct ce_arena *arena, struct ce_strings *headers);

#endif
