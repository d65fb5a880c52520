/* A build starts hundreds of compiles. So that they need not all wait for a dead server, or all
 * print one notice, a compile that meets trouble raises a flag for the others. */
#ifndef CUDAENV_CACHE_FLAGS_H
#define CUDAENV_CACHE_FLAGS_H

#include "cudaenv/base/context.h"

/* Says whether the flag is news: it has not been raised in that many seconds. Of compiles that
 * raise a new flag at once, one is told so. */
bool ce_raise_flag(const struct ce_context *context, const char *topic, int64_t seconds);
bool ce_is_flagged(const struct ce_context *context, const char *topic, int64_t seconds);

#endif
