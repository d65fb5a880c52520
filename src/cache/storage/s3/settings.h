/* AWS's settings, from its variables and its shared files. */
#ifndef CUDAENV_CACHE_STORAGE_S3_SETTINGS_H
#define CUDAENV_CACHE_STORAGE_S3_SETTINGS_H

#include "signature.h"

struct ce_aws {
    struct ce_aws_keys keys; /* without an id, requests are anonymous */
    const char *region;
    const char *endpoint; /* NULL for AWS's own */
};

/* A variable comes before the profile in the shared files. No metadata service is asked. */
bool ce_aws_load(struct ce_arena *arena, struct ce_aws *aws, struct ce_error *err);

#endif
