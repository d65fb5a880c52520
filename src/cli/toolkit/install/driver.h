/* What this machine's driver and GPUs mean for an install. */
#ifndef CUDAENV_CLI_TOOLKIT_INSTALL_DRIVER_H
#define CUDAENV_CLI_TOOLKIT_INSTALL_DRIVER_H

#include "cli/command.h"
#include "cudaenv/toolkit/install/request.h"

/* Limits the request to the releases that the driver runs and that can build for every GPU. */
bool cli_limit_to_driver(const struct invocation *cli, struct ce_install_request *request,
                         struct ce_error *err);
/* Makes the request give notice, before it downloads, of a release that cannot run here. */
void cli_watch_driver(const struct invocation *cli, struct ce_install_request *request);

#endif
