/* Watches the command of a "cache run", so that what it leaves is the result of its key. */
#ifndef CUDAENV_CACHE_BUILD_H
#define CUDAENV_CACHE_BUILD_H

#include "cudaenv/cache/save.h"

struct ce_build;

/* Call this just before the command. The paths may hold an earlier run's outputs, and this makes
 * sure that a build tool keeps none that is from other sources, flags or compilers. The request
 * must have its `expansion` and its `command`. */
bool ce_build_begin(struct ce_cache *cache, const struct ce_save_request *request,
                    struct ce_build **build, struct ce_error *err);
/* Call this after the command, even a failed one. It adds what it has seen to the request, and sets
 * `untrue` to why the outputs may not be those of the key, or to NULL. */
bool ce_build_end(struct ce_build *build, struct ce_save_request *request, const char **untrue,
                  struct ce_error *err);

#endif
