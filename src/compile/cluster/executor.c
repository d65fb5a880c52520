#include "executor.h"

#include "compile/graph/forecast.h"
#include "compile/graph/local.h"
#include "compile/inputs/state.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/flags.h"
#include "cudaenv/core/text.h"
#include "parcel.h"

/* A shorter step is over here before it would be back. */
#define LONG_STEP CE_SECOND
#define THREADS 64
#define PAUSE_SECONDS 60
/* A fault gives a notice only after this long without one, so a build gets one in all. */
#define QUIET_SECONDS 1800

struct cluster_executor {
    struct ce_local_executor local;
    struct ce_cluster cluster;
};

/* One action on its way. */
struct step {
    const struct ce_job *job;
    const struct ce_cluster *cluster;
    struct ce_action *action;
    const char *tool;
    int64_t expected_duration;
    struct ce_claim claim;
    bool has_claim;
};

/* A flag is about all the settings, so that correcting one ends the pause. Its name is a digest. */
static const char *topic(const struct step *step, const char *kind)
{
    struct ce_arena *arena = step->job->arena;
    const struct ce_strings environment = ce_os_environment(arena);
    struct ce_strings settings = {0};
    CE_EACH (variable, &environment)
        if (ce_after(*variable, "CUDAENV_COMPILE_CLUSTER"))
            CE_PUSH(arena, &settings, *variable);
    ce_strings_sort(&settings);
    return ce_format(arena, "cluster %s %s", kind, ce_join(arena, &settings, "\n"));
}

static bool is_paused(const struct step *step)
{
    return ce_is_flagged(step->job->context, topic(step, "pause"), PAUSE_SECONDS);
}

/* A cluster that is only busy is not paused. */
static void report(const struct step *step, const struct ce_error *fault, bool pauses)
{
    const struct ce_context *context = step->job->context;
    step->action->cost.fell_back = true;
    if (pauses)
        ce_raise_flag(context, topic(step, "pause"), PAUSE_SECONDS);
    bool is_news = ce_raise_flag(context, topic(step, "notice"), QUIET_SECONDS);
    ce_log(context, is_news ? CE_NOTICE : CE_DETAIL, "compiling here in place of %s: %s",
           step->cluster->address, fault->message);
}

static bool can_run_here(void *user)
{
    struct step *step = user;
    return step->has_claim = ce_claim_if_idle(&step->claim, 0);
}

/* Long steps leave some cores to the short ones, without which the cluster would get no work. */
static bool stays_here(struct step *step)
{
    unsigned spare = CE_MAX(ce_budget_cores(step->claim.budget) / 4, 1);
    return !step->cluster->takes_all && (step->has_claim = ce_claim_if_idle(&step->claim, spare));
}

/* Waits for a claim or for the end of the pause, whichever comes first. A wide build would
 * otherwise leave hours of work in this machine's queue after a minute's fault. */
static bool sit_out_pause(struct step *step, struct ce_error *err)
{
    bool ok = true;
    while (ok && !step->has_claim && is_paused(step)) {
        int64_t until = ce_os_ticks() + 2 * CE_SECOND;
        while (!(step->has_claim = ce_claim_ask(&step->claim)) && ce_os_ticks() < until)
            ce_claim_pause(&step->claim);
        ok = ce_action_is_wanted(step->action, err);
    }
    if (!ok || !step->has_claim)
        ce_claim_release(&step->claim);
    return ok;
}

static bool run_there(struct step *step, struct ce_error *err)
{
    const struct ce_job *job = step->job;
    struct ce_session session = {.context = job->context,
                                 .cluster = step->cluster,
                                 .action = step->action,
                                 .channel.server = &step->cluster->server};
    const struct ce_operation_request request = {
        .expected_duration = step->expected_duration, .can_run_here = can_run_here, .user = step};
    struct ce_digest digest;
    bool ok = ce_input_digest(job, ce_resolve_path(job->arena, step->tool), &digest, err) &&
              ce_parcel_run(&session, step->action, step->tool, &digest, request, err);
    ce_session_close(&session);
    if (ok) {
        ce_claim_release(&step->claim);
        ce_forecast_learn(job, step->action,
                          (struct ce_forecast){.duration = step->action->outcome.duration});
    }
    return ok;
}

/* A tool that fails there shows a fault of the cluster only if it succeeds here. */
static bool run_after_fault(struct step *step, const struct ce_error *fault, struct ce_error *err)
{
    if (!ce_action_is_wanted(step->action, err)) {
        ce_claim_release(&step->claim);
        return false;
    }
    if (fault->kind != CE_FAILED)
        report(step, fault, !step->has_claim);
    bool ok = ce_local_run(step->job, step->action, &step->claim, step->has_claim, err);
    if (fault->kind == CE_FAILED && ok && !step->action->status)
        report(step, fault, true);
    return ok;
}

/* Returns NULL for a step that is to go. A compile that checks another keeps no results, and must
 * not ask the cluster that it checks. */
static const char *reason_to_stay(struct step *step)
{
    const struct ce_action *action = step->action;
    if (!step->job->results)
        return "it verifies a result";
    if (step->job->context->offline)
        return "cudaenv is offline";
    step->tool = ce_find_program(step->job->arena, action->environment, action->words.items[0]);
    if (!step->tool)
        return "it cannot be found";
    step->expected_duration = ce_forecast_of(step->job, action).duration;
    if (!step->cluster->takes_all && step->expected_duration < LONG_STEP)
        return "it is expected to take under a second";
    const char *obstacle = ce_parcel_obstacle(action, step->tool);
    return !obstacle && stays_here(step) ? "this machine has room" : obstacle;
}

static bool run(const struct ce_job *job, struct ce_action *action, struct ce_error *err)
{
    const struct cluster_executor *executor = (const struct cluster_executor *)job->executor;
    struct step step = {.job = job,
                        .cluster = &executor->cluster,
                        .action = action,
                        .claim = ce_local_claim(job, action, executor->local.budget)};
    if (action->tool != CE_TOOL_CICC && action->tool != CE_TOOL_PTXAS)
        return ce_local_run(job, action, &step.claim, false, err);
    const char *reason = reason_to_stay(&step);
    if (!reason && !sit_out_pause(&step, err))
        return false;
    if (!reason && step.has_claim) {
        reason = "the cluster is paused after a fault";
        action->cost.fell_back = true;
    }
    if (reason) {
        ce_log(job->context, CE_DETAIL, "Keeping %s here: %s", ce_path_name(action->words.items[0]),
               reason);
        return ce_local_run(job, action, &step.claim, step.has_claim, err);
    }
    struct ce_error fault;
    return run_there(&step, &fault) || run_after_fault(&step, &fault, err);
}

static unsigned capacity(const struct ce_job *job)
{
    (void)job;
    return THREADS;
}

bool ce_executor_open(const struct ce_context *context, const struct ce_executor **opened,
                      struct ce_error *err)
{
    struct cluster_executor *executor = CE_NEW(context->arena, struct cluster_executor, 1);
    *opened = &executor->local.executor;
    if (!ce_local_executor_open(context, &executor->local, err) ||
        !ce_cluster_read_settings(context->arena, &executor->cluster, err))
        return false;
    if (executor->cluster.address)
        executor->local.executor = (struct ce_executor){capacity, run};
    return true;
}
