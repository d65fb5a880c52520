/* Key templates. */
#ifndef CUDAENV_CACHE_KEY_H
#define CUDAENV_CACHE_KEY_H

#include "cudaenv/base/context.h"

/* Gives the value of {cuda}, {cc} or {gpu}, which the cache knows nothing of. */
typedef bool ce_key_fact(const struct ce_context *context, const char *name, const char **value,
                         struct ce_error *err);

/* No placeholder is ever empty: what cannot be found out is an error. */
bool ce_key_expand(const struct ce_context *context, const char *pattern, ce_key_fact *fact,
                   const char **key, struct ce_error *err);

#endif
