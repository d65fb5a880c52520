/* The order in which providers of AWS credentials are tried. cudaenv-remotes(7) lists it. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_CHAIN_H
#define CUDAENV_CACHE_STORAGE_AWS_CHAIN_H

#include "provider.h"

/* Sets `provider` to the first that the settings ask for, or to NULL when they ask for none. This
 * contacts nothing. Settings that are incomplete or unsupported are an error, so that requests
 * never turn anonymous by accident. */
bool ce_aws_choose_provider(const struct ce_aws_config *config,
                            const struct ce_aws_provider **provider, struct ce_error *err);

#endif
