/* The option --compile-cache, which several commands share. */
#ifndef CUDAENV_CLI_COMPILE_H
#define CUDAENV_CLI_COMPILE_H

#include "cli/command.h"

extern const struct option compile_cache_option;

/* With --compile-cache, makes the builds that get `environment` use the compile cache, with this
 * command's --remote, --read-only and --offline. Without it, nothing changes. */
bool cli_enable_compile_cache(struct invocation *cli, struct ce_strings *environment,
                              struct ce_error *err);

#endif
