#include "common.h"

#include "cli/compile.h"
#include "cudaenv/os/os.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_toolkit toolkit;
    struct ce_activation activation;
    return cli_toolkit(cli, &toolkit, err) &&
           cli_activate(cli, &toolkit, &environment, &activation, err) &&
           cli_find_program(cli, &activation.environment, err) &&
           ce_os_exec(&(struct ce_process){.arguments = &cli->program,
                                           .environment = &activation.environment},
                      err);
}

const struct command command_exec = {
    .name = "exec",
    .usage = "[VERSION] -- COMMAND...",
    .summary = "Run a command with a toolkit active",
    .examples = "cudaenv exec 12.2 -- nvcc kernel.cu\ncudaenv exec -- cmake -B build",
    .options = OPTIONS(&build_target_option, &compile_cache_option),
    .most_arguments = 1,
    .takes_program = true,
    .run = run,
};
