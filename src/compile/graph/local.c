#include "local.h"

#include "compile/call/job.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/resources.h"
#include "forecast.h"

struct run {
    const struct ce_job *job;
    struct ce_action *action;
    struct ce_claim *claim;
    uint64_t least; /* Earlier attempts have shown that it needs this much memory. */
    uint64_t peak;
    bool has_yielded;
    bool was_killed;
};

struct ce_claim ce_local_claim(const struct ce_job *job, const struct ce_action *action,
                               struct ce_budget *budget)
{
    /* The host compiler's driver would leave its children running. cicc's front end can take
     * several times the memory of its optimiser, and frees it before that starts. */
    return (struct ce_claim){.budget = budget,
                             .expected = ce_forecast_of(job, action).memory,
                             .can_yield = action->tool != CE_TOOL_PREPROCESSOR &&
                                          action->tool != CE_TOOL_HOST_COMPILER,
                             .has_one_peak = action->tool == CE_TOOL_CICC};
}

/* The forecast improves during a long wait, as similar steps end. */
static bool wait_for_claim(const struct run *run, struct ce_error *err)
{
    struct ce_claim *claim = run->claim;
    claim->expected = CE_MAX(claim->expected, run->least);
    for (int64_t forecast_at = ce_os_ticks(); !ce_claim_ask(claim); ce_claim_pause(claim)) {
        if (!ce_action_is_wanted(run->action, err))
            return false;
        if (claim->lacks_memory && ce_os_ticks() - forecast_at > CE_SECOND) {
            uint64_t expected = ce_forecast_of(run->job, run->action).memory;
            claim->expected = CE_MAX(expected, run->least);
            forecast_at = ce_os_ticks();
        }
    }
    return true;
}

static bool note_suspension(const struct ce_action *action, bool is_suspended)
{
    if (action->is_suspended)
        *action->is_suspended = is_suspended;
    return is_suspended;
}

/* A suspended tool's claim is not renewed, so it lapses as that of a suspended compile does. */
static bool watch(void *user, int64_t process_id, struct ce_error *err)
{
    struct run *run = user;
    uint64_t resident = ce_os_process_memory(process_id);
    run->peak = CE_MAX(run->peak, resident);
    run->has_yielded = !note_suspension(run->action, ce_os_process_is_suspended(process_id)) &&
                       !ce_claim_renew(run->claim, resident);
    if (run->has_yielded)
        return ce_fail(err, CE_FAILED, "memory is running out");
    return !run->claim->can_yield || ce_action_is_wanted(run->action, err);
}

/* GCC's driver and Clang's outlive the compiler proper, and say what has become of it. */
static bool reports_kill(const struct ce_action *action)
{
    const char *errors = action->outcome.messages.errors;
    return action->status && (strstr(errors, "Killed signal terminated program") ||
                              strstr(errors, "unable to execute command: Killed"));
}

static bool run_once(struct run *run, const struct ce_strings *command, struct ce_error *err)
{
    struct ce_action *action = run->action;
    struct ce_buf output = {0}, errors = {0};
    int status = 0, signal = 0;
    struct ce_process_usage usage = {0};
    const struct ce_process process = {.arguments = command,
                                       .environment = action->environment,
                                       .folder = action->folder,
                                       .output = &output,
                                       .errors = &errors,
                                       .ended_by = &signal,
                                       .usage = &usage,
                                       .watch = watch,
                                       .watcher = run};
    int64_t start = ce_os_ticks();
    run->has_yielded = false;
    bool ended = ce_os_run(&process, &status, err);
    note_suspension(action, false);
    action->status = ended && !signal ? status : 0;
    action->outcome.duration = ce_os_ticks() - start;
    action->cost.cpu_time += usage.cpu_time;
    action->cost.peak_memory = run->peak = CE_MAX(run->peak, usage.peak_memory);
    action->outcome.messages.output = ce_buf_finish(&output, run->job->arena);
    action->outcome.messages.errors = ce_buf_finish(&errors, run->job->arena);
    run->was_killed = ended && (ce_os_is_memory_kill(signal) || reports_kill(action));
    if (run->was_killed)
        action->status = 0;
    return ended && (!(signal || run->was_killed) ||
                     ce_fail(err, CE_UNSUPPORTED, "a step that a signal ended"));
}

/* Says whether an attempt that has failed is to be repeated, and sets what the next one needs. */
static bool prepare_again(struct run *run)
{
    const char *name = ce_path_name(run->action->words.items[0]);
    if (!run->has_yielded && !(run->was_killed && run->least < CE_ALL_MEMORY))
        return false;
    uint64_t expected = CE_MAX(run->peak + run->peak / 2, run->claim->expected);
    if (expected < CE_ALL_MEMORY)
        ce_forecast_learn(run->job, run->action, (struct ce_forecast){.memory = expected});
    run->least = run->was_killed ? CE_ALL_MEMORY : CE_MAX(run->peak, run->least);
    run->claim->expected = expected;
    ce_log(run->job->context, CE_DETAIL,
           run->was_killed ? "%s was killed, and will run again alone"
                           : "%s was stopped, and will run again when there is memory for it",
           name);
    return true;
}

bool ce_local_run(const struct ce_job *job, struct ce_action *action, struct ce_claim *claim,
                  bool is_taken, struct ce_error *err)
{
    struct ce_strings command = ce_variables_copy(job->arena, &action->words);
    command.items[0] = ce_find_program(job->arena, action->environment, command.items[0]);
    struct run run = {.job = job, .action = action, .claim = claim};
    bool ok;
    do {
        run.has_yielded = run.was_killed = false;
        ok = (command.items[0] || ce_fail(err, CE_UNSUPPORTED, "a tool that cannot be found")) &&
             (is_taken || wait_for_claim(&run, err)) && run_once(&run, &command, err);
        ce_claim_release(claim);
        is_taken = false;
    } while (!ok && prepare_again(&run));
    action->cost.waited_for_core += claim->waited_for_core;
    action->cost.waited_for_memory += claim->waited_for_memory;
    if (ok && !action->status)
        ce_forecast_learn(job, action, (struct ce_forecast){run.peak, action->outcome.duration});
    return ok;
}

static struct ce_budget *budget_of(const struct ce_job *job)
{
    return ((const struct ce_local_executor *)job->executor)->budget;
}

static unsigned capacity(const struct ce_job *job)
{
    return ce_budget_cores(budget_of(job));
}

static bool run(const struct ce_job *job, struct ce_action *action, struct ce_error *err)
{
    struct ce_claim claim = ce_local_claim(job, action, budget_of(job));
    return ce_local_run(job, action, &claim, false, err);
}

bool ce_local_executor_open(const struct ce_context *context, struct ce_local_executor *local,
                            struct ce_error *err)
{
    local->executor = (struct ce_executor){capacity, run};
    return ce_budget_open(context, &local->budget, err);
}
