/* Running a package manager of the machine, which knows the site's mirrors and credentials. */
#ifndef CUDAENV_TOOLKIT_SOURCE_CLIENT_H
#define CUDAENV_TOOLKIT_SOURCE_CLIENT_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/archive.h"

/* Runs the client with its output captured. Under --offline, or when the client fails, the error is
 * CE_UNREACHABLE; it quotes the end of the output without credentials. `registry` is for messages.
 */
bool ce_client_run(const struct ce_context *context, const struct ce_strings *arguments,
                   const struct ce_strings *environment, const char *registry,
                   struct ce_error *err);
/* Sets the address of each archive to the file of its name anywhere below `folder`. A missing one
 * is CE_NOT_FOUND, with a hint to set `variable` in place of using the client. */
bool ce_client_find_downloads(struct ce_arena *arena, const char *folder, const char *variable,
                              struct ce_archives *archives, struct ce_error *err);

#endif
