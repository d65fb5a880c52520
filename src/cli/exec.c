#include "toolkits.h"

#include "cudaenv/os.h"

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(call->arena);
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    return call_toolkit(call, &toolkit, err) &&
           call_activate(call, &toolkit, &environment, &activation, err) &&
           call_find_program(call, &activation.environment, err) &&
           ce_os_become(&(struct ce_process){.arguments = &call->program,
                                             .environment = &activation.environment},
                        err);
}

const struct command command_exec = {
    .name = "exec",
    .usage = "[VERSION] -- COMMAND...",
    .summary = "Run a command with a toolkit active",
    .examples = "cudaenv exec 12.2 -- nvcc kernel.cu\ncudaenv exec -- cmake -B build",
    .most_arguments = 1,
    .takes_program = true,
    .run = run,
};
