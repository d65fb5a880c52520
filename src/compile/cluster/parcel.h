/* An action as a worker runs it: in one flat folder that holds the tool and its inputs. */
#ifndef CUDAENV_COMPILE_CLUSTER_PARCEL_H
#define CUDAENV_COMPILE_CLUSTER_PARCEL_H

#include "operation.h"

/* Says why a worker might make other bytes than this machine, or returns NULL if it would not. The
 * action is cicc's or ptxas's, and `tool` is the program's path. */
const char *ce_parcel_obstacle(const struct ce_action *action, const char *tool);

/* Runs the session's action on the cluster, and does to `action`, which is the same, what an
 * executor does. `digest` is the tool's. A tool that fails there is a failure here, of the kind
 * CE_FAILED, since only a local run can tell whether the code or the worker is at fault. */
bool ce_parcel_run(struct ce_session *session, struct ce_action *action, const char *tool,
                   const struct ce_digest *digest, struct ce_operation_request request,
                   struct ce_error *err);

#endif
