/* What the commands about toolkits share. */
#ifndef CUDAENV_CLI_TOOLKIT_COMMON_H
#define CUDAENV_CLI_TOOLKIT_COMMON_H

#include "cli/command.h"
#include "cudaenv/toolkit/plan.h"

#include "cudaenv/selftest/selftest.h"
#include "cudaenv/toolkit/choice.h"
#include "cudaenv/toolkit/environment.h"

extern const struct option platform_option;
extern const struct option source_option;
extern const struct option require_gpu_option;
extern const struct option vs_root_option;
extern const struct option profile_option, with_option, without_option;

/* The profile, the components and the sources. */
bool cli_selection(const struct invocation *cli, struct ce_install_request *request,
                   struct ce_error *err);
/* All that install is asked for, but for the versions. */
bool cli_request(const struct invocation *cli, struct ce_install_request *request,
                 struct ce_error *err);
bool cli_versions(const struct invocation *cli, const struct ce_install_request *request,
                  struct ce_versions *versions, struct ce_error *err);

bool cli_platform(const struct invocation *cli, const struct ce_platform **platform,
                  struct ce_error *err);
/* The toolkit that the command's argument, or the usual chain of defaults, names. */
bool cli_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit, struct ce_error *err);
bool cli_toolkit_for(const struct invocation *cli, const struct ce_platform *platform,
                     struct ce_toolkit *toolkit, struct ce_error *err);
/* With each Visual Studio that --vs-root names, or else with all. */
bool cli_register(struct invocation *cli, const struct ce_toolkit *toolkit, size_t *files,
                  struct ce_error *err);
/* Activates that toolkit in `environment`, and gives notice of a host compiler that it refuses. */
bool cli_activate(const struct invocation *cli, const struct ce_toolkit *toolkit,
                  const struct ce_strings *environment, struct ce_activation *activation,
                  struct ce_error *err);

/* Gives notice when something outranks the choice that was just made. */
void cli_notice_override(const struct invocation *cli, enum ce_chooser made_by);

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* One line that says how a selftest went, and on what. */
const char *report_summary(struct ce_arena *arena, const struct ce_report *report);

#endif
