/* What the commands about toolkits share. */
#ifndef CUDAENV_CLI_TOOLKITS_H
#define CUDAENV_CLI_TOOLKITS_H

#include "command.h"
#include "cudaenv/plan.h"

#include "cudaenv/choice.h"
#include "cudaenv/environment.h"
#include "cudaenv/selftest.h"

extern const struct option platform_option;
extern const struct option source_option;
extern const struct option require_gpu_option;
extern const struct option vs_root_option;
extern const struct option profile_option, with_option, without_option;

/* The profile, the components and the sources. */
bool call_selection(const struct call *call, struct ce_request *request, struct ce_error *err);
/* All that install is asked for, but for the versions. */
bool call_request(const struct call *call, struct ce_request *request, struct ce_error *err);
bool call_versions(const struct call *call, const struct ce_request *request,
                   struct ce_versions *versions, struct ce_error *err);

bool call_platform(const struct call *call, const struct ce_platform **platform,
                   struct ce_error *err);
/* The toolkit that the command's argument, or the usual chain of defaults, names. */
bool call_toolkit(const struct call *call, struct ce_toolkit *toolkit, struct ce_error *err);
bool call_toolkit_for(const struct call *call, const struct ce_platform *platform,
                      struct ce_toolkit *toolkit, struct ce_error *err);
/* With each Visual Studio that --vs-root names, or else with all. */
bool call_register(struct call *call, const struct ce_toolkit *toolkit, size_t *files,
                   struct ce_error *err);
/* Activates that toolkit in `environment`, and gives notice of a host compiler that it refuses. */
bool call_activate(const struct call *call, const struct ce_toolkit *toolkit,
                   const struct ce_strings *environment, struct ce_activation *activation,
                   struct ce_error *err);

/* Gives notice when something outranks the choice that was just made. */
void call_notice_override(const struct call *call, enum ce_chooser made_by);

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* One line that says how a selftest went, and on what. */
const char *report_summary(struct ce_arena *arena, const struct ce_report *report);

#endif
