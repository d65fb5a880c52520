#include "operation.h"

#include "cudaenv/core/text.h"

#define STAGE_CACHE_CHECK 1
#define STAGE_QUEUED 2
#define STAGE_EXECUTING 3
#define REATTACH_LIMIT 8
/* A cancel, and the wait for the name that it needs, each hold up Ctrl-C for this long at most. */
#define CANCEL_TIME (2 * CE_SECOND)
/* A worker gets so many stall timeouts, beside four times what the action is expected to take. */
#define STALLS_TO_RUN 60

struct operation {
    struct ce_session *session;
    const struct ce_operation_request *request;
    const Re__Digest *action;
    const char *name;
    const Re__Operation *done;
    bool is_queued;
    bool has_worker;
    int64_t began; /* These are ticks, and 0 for what has not happened. */
    int64_t executing_since;
    int64_t unwanted_since;
    int64_t heard_at;
    int64_t asked_at;
};

bool ce_operation_check_server(struct ce_session *session, struct ce_error *err)
{
    Re__Name request = RE__NAME__INIT;
    request.name = (char *)session->cluster->instance;
    const Re__ServerCapabilities *can =
        ce_session_ask(session, CE_REAPI "Capabilities/GetCapabilities", &request.base,
                       &re__server_capabilities__descriptor, err);
    return can && ((can->execution_capabilities && can->execution_capabilities->exec_enabled) ||
                   ce_fail(err, CE_UNSUPPORTED, "it is only a cache, and runs no actions"));
}

static bool take_news(struct operation *operation, const Re__Operation *news, struct ce_error *err)
{
    const Re__ExecuteOperationMetadata *metadata = news->metadata ? news->metadata->value : NULL;
    const Re__Digest *action = metadata ? metadata->action_digest : NULL;
    if (action && *action->hash && !ce_equal(action->hash, operation->action->hash))
        return ce_fail(err, CE_INTEGRITY, "it answered for another action");
    operation->heard_at = ce_os_ticks();
    if (!operation->name && *news->name)
        operation->name = ce_copy(&operation->session->arena, news->name);
    /* A server that tells no stage, as BuildBox, may be running the action from the start. */
    int32_t stage = metadata ? metadata->stage : 0;
    operation->is_queued = stage == STAGE_CACHE_CHECK || stage == STAGE_QUEUED;
    if (!operation->has_worker && (!operation->executing_since || stage == STAGE_EXECUTING))
        operation->executing_since = operation->heard_at;
    operation->has_worker |= stage == STAGE_EXECUTING;
    return true;
}

/* Only the last message is kept, since there may be any number of them. */
static bool receive(void *user, const void *message, size_t size, struct ce_error *err)
{
    struct operation *operation = user;
    if (operation->done)
        return true;
    struct ce_arena arena = {0};
    const Re__Operation *news =
        ce_protobuf_unpack(&arena, &re__operation__descriptor, message, size, err);
    bool ok = news && take_news(operation, news, err);
    if (ok && news->done)
        operation->done = ce_protobuf_unpack(&operation->session->arena, &re__operation__descriptor,
                                             message, size, err);
    ce_arena_free(&arena);
    return ok;
}

/* The stream is silent while the tool runs, so another connection shows that the server lives. */
static bool server_lives(struct operation *operation, struct ce_error *err)
{
    const struct ce_session *session = operation->session;
    struct ce_session other = {.context = session->context,
                               .cluster = session->cluster,
                               .action = session->action,
                               .channel.server = session->channel.server};
    bool lives = ce_operation_check_server(&other, err) || !other.is_hopeless;
    ce_session_close(&other);
    operation->heard_at = ce_os_ticks();
    return lives;
}

static bool is_in_time(struct operation *operation, int64_t now, struct ce_error *err)
{
    const struct ce_operation_request *request = operation->request;
    int64_t stall = operation->session->cluster->stall;
    if (!operation->is_queued) {
        int64_t allowed = STALLS_TO_RUN * stall + 4 * request->expected_duration;
        if (now - operation->executing_since > allowed)
            return ce_fail(err, CE_UNREACHABLE,
                           "a worker is too slow; a larger CUDAENV_STALL_TIMEOUT allows it longer");
    } else if (now - operation->began > stall && now - operation->asked_at > CE_SECOND / 2) {
        operation->asked_at = now;
        if (!request->can_run_here || request->can_run_here(request->user))
            return ce_fail(err, CE_UNAVAILABLE, "no worker has become free");
    }
    return now - operation->heard_at < 2 * stall || server_lives(operation, err);
}

static bool go_on(void *user, struct ce_error *err)
{
    struct operation *operation = user;
    int64_t now = ce_os_ticks();
    if (operation->done)
        return now - operation->heard_at < CE_SECOND ||
               ce_fail(err, CE_UNREACHABLE, "it keeps a finished operation open");
    if (ce_action_is_wanted(operation->session->action, err))
        return is_in_time(operation, now, err);
    if (!operation->unwanted_since)
        operation->unwanted_since = now;
    return !operation->name && now - operation->unwanted_since < CANCEL_TIME;
}

static void frame_name(const struct operation *operation, struct ce_buf *body)
{
    Re__Name name = RE__NAME__INIT;
    name.name = (char *)operation->name;
    ce_protobuf_frame(&name.base, body);
}

/* Not every server can cancel, so a failure is no fault. */
static void cancel(const struct operation *operation)
{
    struct ce_grpc_call call = {.method = "google.longrunning.Operations/CancelOperation",
                                .timeout = CANCEL_TIME};
    struct ce_error ignored;
    frame_name(operation, &call.body);
    ce_grpc_run(&operation->session->channel, &call, &ignored);
}

/* A stream that breaks or ends early is taken up again. After an error it is not, since some
 * servers would then never answer. Proxies end long streams, so only those that fail at once count
 * towards the limit. */
static bool follow(struct operation *operation, const Re__ExecuteRequest *execute,
                   struct ce_error *err)
{
    struct ce_session *session = operation->session;
    struct ce_grpc_call call = {.method = CE_REAPI "Execution/Execute",
                                .receive = receive,
                                .go_on = go_on,
                                .user = operation};
    ce_protobuf_frame(&execute->base, &call.body);
    for (unsigned short_ones = 0;;) {
        int64_t began = ce_os_ticks();
        if (ce_grpc_run(&session->channel, &call, err)) {
            call.failure = CE_GRPC_BROKEN;
            ce_error_set(err, CE_UNREACHABLE, "it ended an operation without a result");
        }
        short_ones += ce_os_ticks() - began < session->cluster->stall;
        if (operation->done || !operation->name || call.failure != CE_GRPC_BROKEN ||
            short_ones > REATTACH_LIMIT)
            break;
        call.method = CE_REAPI "Execution/WaitExecution";
        frame_name(operation, &call.body);
    }
    if (!operation->done && operation->name)
        cancel(operation);
    session->is_hopeless |= !operation->done && call.failure <= CE_GRPC_UNREACHABLE;
    return operation->done;
}

const Re__ActionResult *ce_operation_run(struct ce_session *session, Re__Digest *action,
                                         const struct ce_operation_request *request,
                                         struct ce_error *err)
{
    Re__ExecuteRequest execute = RE__EXECUTE_REQUEST__INIT;
    execute.instance_name = (char *)session->cluster->instance;
    execute.skip_cache_lookup = request->skips_cache;
    execute.action_digest = action;
    struct operation operation = {.session = session,
                                  .request = request,
                                  .action = action,
                                  .is_queued = true,
                                  .began = ce_os_ticks(),
                                  .heard_at = ce_os_ticks()};
    if (!follow(&operation, &execute, err))
        return NULL;
    const Re__Operation *done = operation.done;
    const Re__ExecuteResponse *response = done->response ? done->response->value : NULL;
    const Re__Status *status = response ? response->status : done->error;
    if (status && status->code)
        ce_grpc_fail(&session->cluster->server, status->code, status->message, err);
    else if (response && response->result)
        return response->result;
    else
        ce_error_set(err, CE_INTEGRITY, "it ended an operation without a result");
    return NULL;
}
