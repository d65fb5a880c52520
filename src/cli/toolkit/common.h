/* What the commands about toolkits share with each other and with those of the caches. */
#ifndef CUDAENV_CLI_TOOLKIT_COMMON_H
#define CUDAENV_CLI_TOOLKIT_COMMON_H

#include "cli/command.h"
#include "cudaenv/toolkit/install/request.h"

#include "cudaenv/selftest/selftest.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "cudaenv/toolkit/activate/choice.h"

/* A build cannot pass --read-only to the compiles that it starts, so this variable does. */
#define READ_ONLY_VARIABLE "CUDAENV_COMPILE_READ_ONLY"

extern const struct option platform_option, build_target_option, compile_cache_option,
    require_gpu_option, vs_root_option;

/* choice.c */

/* Gives the platform that --platform names, or else this machine's. */
bool cli_platform(const struct invocation *cli, const struct ce_platform **platform,
                  struct ce_error *err);
/* Chooses this version, or with NULL the one that applies here. */
bool cli_choose(const struct invocation *cli, const char *version, struct ce_choice *choice,
                struct ce_error *err);
/* Opens the toolkit that the command's argument names, or else the one that applies here. */
bool cli_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit, struct ce_error *err);
bool cli_toolkit_for(const struct invocation *cli, const char *version,
                     const struct ce_platform *platform, struct ce_toolkit *toolkit,
                     struct ce_error *err);
/* Returns what the nearest lock file has for the platform. It is NULL where there is no such file,
 * or none that can be read. */
const struct ce_toolkit *cli_locked_here(const struct invocation *cli,
                                         const struct ce_platform *platform, const char **path);
/* Gives the platform that --target names, or else that of the activation in `environment`. It is
 * NULL for a native build. */
bool cli_cross_target(const struct invocation *cli, const struct ce_strings *environment,
                      const struct ce_platform **target, struct ce_error *err);

/* env.c */

/* Activates the toolkit in `environment` as the command's options ask, and gives notice of what
 * would stop nvcc. Where an option is not given, the activation that `environment` has passes its
 * own on. */
bool cli_activate(const struct invocation *cli, const struct ce_toolkit *toolkit,
                  const struct ce_strings *environment, struct ce_activation *activation,
                  struct ce_error *err);
/* Passes --read-only on to the builds that get `environment`. Where the compile cache is wanted, it
 * also makes them use that, with this command's --remote and --offline. */
bool cli_enable_compile_cache(struct invocation *cli, struct ce_strings *environment,
                              struct ce_error *err);

/* list.c */

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Returns toolkit_json with the members headers, targets, runtime, locked and shared added. */
json_t *toolkit_details_json(const struct invocation *cli, const struct ce_toolkit *toolkit);
/* Returns text such as "nvcc, cudart, cccl; headers of cublas; target linux-sbsa". */
const char *toolkit_contents_text(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Gives notice of a shared home that cannot be read, whose toolkits would be missed otherwise. */
void cli_notice_shared_homes(const struct invocation *cli);

/* check.c */

/* Returns one line that says how a selftest went, and on what. */
const char *report_summary(struct ce_arena *arena, const struct ce_report *report);

/* vs.c */

/* Registers the toolkit with each Visual Studio that --vs-root names, or else with all. */
bool cli_register(struct invocation *cli, const struct ce_toolkit *toolkit, size_t *files,
                  struct ce_error *err);

#endif
