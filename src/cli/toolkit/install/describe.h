/* How install, list and lock show what a toolkit holds. */
#ifndef CUDAENV_CLI_TOOLKIT_INSTALL_DESCRIBE_H
#define CUDAENV_CLI_TOOLKIT_INSTALL_DESCRIBE_H

#include "cli/command.h"
#include "cudaenv/toolkit/home/toolkit.h"

/* Returns toolkit_json with the members headers, targets, runtime, locked and shared added. */
json_t *toolkit_details_json(const struct invocation *cli, const struct ce_toolkit *toolkit);
/* Returns text such as "nvcc, cudart, cccl; headers of cublas; target linux-sbsa". */
const char *toolkit_contents_text(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Gives notice of a shared home that cannot be read, whose toolkits would be missed otherwise. */
void cli_notice_shared_homes(const struct invocation *cli);

#endif
