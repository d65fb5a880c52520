/* A provider's current keys: fetched at first use, and renewed before they expire. Any thread may
 * call these. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_CREDENTIALS_H
#define CUDAENV_CACHE_STORAGE_AWS_CREDENTIALS_H

#include "provider.h"

struct ce_aws_credentials;

/* The result belongs to the context's arena, and borrows both arguments. */
struct ce_aws_credentials *ce_aws_credentials_new(const struct ce_aws_config *config,
                                                  const struct ce_aws_provider *provider);
/* A failure is CE_FAILED or CE_INTERRUPTED, so that no caller takes it for a missing object. */
bool ce_aws_credentials_get(struct ce_aws_credentials *credentials, struct ce_aws_keys *keys,
                            struct ce_error *err);
/* Notes that a server has refused a request that was signed at `signed_at`, in ticks, for its keys.
 * Returns whether there is hope for other keys. */
bool ce_aws_credentials_refused(struct ce_aws_credentials *credentials, int64_t signed_at);

#endif
