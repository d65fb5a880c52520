/* The option --compile-cache, which several commands share. */
#ifndef CUDAENV_CLI_COMPILE_H
#define CUDAENV_CLI_COMPILE_H

#include "cli/command.h"

extern const struct option compile_cache_option;

/* Says whether the option is given or CUDAENV_COMPILE_CACHE is 1. The option sets that variable, so
 * later commands keep the cache on. */
bool cli_wants_compile_cache(const struct invocation *cli, bool *wanted, struct ce_error *err);

/* Where the compile cache is wanted, makes the builds that get `environment` use it, with this
 * command's --remote, --read-only and --offline. Otherwise nothing changes. */
bool cli_enable_compile_cache(struct invocation *cli, struct ce_strings *environment,
                              struct ce_error *err);

#endif
