/* Falling back from one source to the next. */
#ifndef CUDAENV_TOOLKIT_INSTALL_TRY_SOURCES_H
#define CUDAENV_TOOLKIT_INSTALL_TRY_SOURCES_H

#include "cudaenv/toolkit/install_request.h"

/* A step gets all that one source has of the release, or the contents of the request's lock. */
typedef bool ce_source_step(void *user, const struct ce_release_contents *available,
                            struct ce_error *err);

/* Tells whether this failure of a step sends ce_try_sources on to the next source. */
bool ce_source_gives_way(const struct ce_error *err);

/* Runs the step with each of the request's sources in turn, until it succeeds or fails for good.
 * An error starts with "cannot VERB CUDA VERSION", and has the cause for each source. */
bool ce_try_sources(const struct ce_context *context, const struct ce_install_request *request,
                    const char *verb, ce_source_step *step, void *user, struct ce_error *err);

#endif
