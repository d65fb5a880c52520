/* What the commands about toolkits share. */
#ifndef CUDAENV_CLI_TOOLKIT_COMMON_H
#define CUDAENV_CLI_TOOLKIT_COMMON_H

#include "cli/command.h"
#include "cudaenv/toolkit/install/request.h"

#include "cudaenv/selftest/selftest.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "cudaenv/toolkit/activate/choice.h"

extern const struct option platform_option;
extern const struct option source_option;
extern const struct option require_gpu_option;
extern const struct option vs_root_option;
extern const struct option with_option, without_option;
extern const struct option host_compiler_option;
extern const struct option build_target_option;

/* Gives the platform that --platform names, or else this machine's. */
bool cli_platform(const struct invocation *cli, const struct ce_platform **platform,
                  struct ce_error *err);
/* Opens the toolkit that the command's argument names, or else the one that applies here. */
bool cli_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit, struct ce_error *err);
bool cli_toolkit_for(const struct invocation *cli, const struct ce_platform *platform,
                     struct ce_toolkit *toolkit, struct ce_error *err);
/* Registers the toolkit with each Visual Studio that --vs-root names, or else with all. */
bool cli_register(struct invocation *cli, const struct ce_toolkit *toolkit, size_t *files,
                  struct ce_error *err);
/* Activates the toolkit in `environment` as the command's options ask, and gives notice of what
 * would stop nvcc. Where an option is not given, the activation that `environment` has passes its
 * own on. */
bool cli_activate(const struct invocation *cli, const struct ce_toolkit *toolkit,
                  const struct ce_strings *environment, struct ce_activation *activation,
                  struct ce_error *err);

/* Gives the platform that --target names, or else that of the activation in `environment`. It is
 * NULL for a native build. */
bool cli_cross_target(const struct invocation *cli, const struct ce_strings *environment,
                      const struct ce_platform **target, struct ce_error *err);

/* Checks the value of --host-compiler and puts it into the request, whose platform must be set. */
bool cli_host_compiler_request(const struct invocation *cli, struct ce_install_request *request,
                               struct ce_error *err);
/* Installs the managed gcc, if --host-compiler asks for it. */
bool cli_provide_host_compiler(struct invocation *cli, const struct ce_toolkit *toolkit,
                               struct ce_error *err);

/* Gives notice when something outranks the choice that was just made. */
void cli_notice_override(const struct invocation *cli, enum ce_chooser made_by);

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Returns one line that says how a selftest went, and on what. */
const char *report_summary(struct ce_arena *arena, const struct ce_report *report);

#endif
