/* The executor that runs actions on this machine. */
#include "action.h"

#include "compile/call/job.h"
#include "cudaenv/base/files.h"

/* The passes are short and take little memory, so they run side by side even without --threads. */
static unsigned capacity(const struct ce_job *job, enum ce_tool tool)
{
    return job->call.threads && tool != CE_TOOL_PREPROCESSOR ? job->call.threads
                                                             : job->context->jobs;
}

static bool run(const struct ce_job *job, struct ce_action *action, struct ce_error *err)
{
    struct ce_strings command = ce_variables_copy(job->arena, &action->words);
    command.items[0] = ce_find_program(job->arena, action->environment, command.items[0]);
    if (!command.items[0])
        return ce_fail(err, CE_UNSUPPORTED, "a tool that cannot be found");
    struct ce_buf output = {0}, errors = {0};
    int status = 0, signal = 0;
    struct ce_process_usage usage = {0};
    const struct ce_process process = {.arguments = &command,
                                       .environment = action->environment,
                                       .folder = action->folder,
                                       .output = &output,
                                       .errors = &errors,
                                       .ended_by = &signal,
                                       .usage = &usage};
    int64_t start = ce_os_ticks();
    bool ok = ce_os_run(&process, &status, err) &&
              (!signal || ce_fail(err, CE_UNSUPPORTED, "a step that a signal ended"));
    action->status = ok ? status : 0;
    action->outcome.duration = ce_os_ticks() - start;
    action->cost.cpu_time = usage.cpu_time;
    action->cost.peak_memory = usage.peak_memory;
    action->outcome.messages.output = ce_buf_finish(&output, job->arena);
    action->outcome.messages.errors = ce_buf_finish(&errors, job->arena);
    return ok;
}

const struct ce_executor ce_local_executor = {capacity, run};
