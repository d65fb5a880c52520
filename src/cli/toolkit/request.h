/* From the options of install, lock and mirror to what the library is asked for. */
#ifndef CUDAENV_CLI_TOOLKIT_REQUEST_H
#define CUDAENV_CLI_TOOLKIT_REQUEST_H

#include "common.h"
#include "cudaenv/toolkit/install/request.h"

extern const struct option profile_option, with_option, without_option, headers_option,
    cross_target_option, source_option, host_compiler_option;

/* The options that cli_selection reads, apart from --source. */
#define SELECTION_OPTIONS                                                                          \
    &profile_option, &with_option, &without_option, &headers_option, &cross_target_option

/* Starts a request from the profile, the components, the targets and the sources. */
bool cli_selection(const struct invocation *cli, struct ce_install_request *request,
                   struct ce_error *err);
/* Makes a request from all of install's options. It has no version yet. */
bool cli_request(const struct invocation *cli, struct ce_install_request *request,
                 struct ce_error *err);
/* Gives the versions to make that request for: those of the arguments, or else the one that the
 * lock, PyTorch or the usual defaults choose. */
bool cli_versions(const struct invocation *cli, const struct ce_install_request *request,
                  struct ce_versions *versions, struct ce_error *err);
/* Makes the request give notice, before it downloads, of a release that cannot run here. */
void cli_watch_driver(const struct invocation *cli, struct ce_install_request *request);

#endif
