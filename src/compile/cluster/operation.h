/* Has a cluster run an action that it holds, and follows that to its end. */
#ifndef CUDAENV_COMPILE_CLUSTER_OPERATION_H
#define CUDAENV_COMPILE_CLUSTER_OPERATION_H

#include "session.h"

struct ce_operation_request {
    bool skips_cache;
    int64_t expected_duration;
    /* It is asked each second once the action has long waited for a worker. If it says yes, the
     * operation is cancelled. With NULL, the operation is cancelled then in any case. */
    bool (*can_run_here)(void *user);
    void *user;
};

/* Returns a result that the session owns, or NULL. An operation that is left is cancelled. */
const Re__ActionResult *ce_operation_run(struct ce_session *session, Re__Digest *action,
                                         const struct ce_operation_request *request,
                                         struct ce_error *err);
/* Fails unless the server answers, and says that it runs actions. */
bool ce_operation_check_server(struct ce_session *session, struct ce_error *err);

#endif
