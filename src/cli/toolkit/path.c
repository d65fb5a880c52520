#include "common.h"

#include "cudaenv/toolkit/home/toolkit.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    if (!cli_toolkit(cli, &toolkit, err) || !ce_toolkit_is_there(cli->arena, &toolkit, err) ||
        !ce_toolkit_check_after_boot(&cli->context, &toolkit, err))
        return false;
    cli_print(cli, "%s", toolkit.root);
    cli_answer(cli, toolkit_json(cli->arena, &toolkit));
    return true;
}

const struct command command_path = {
    .name = "path",
    .usage = "[VERSION]",
    .summary = "Print a toolkit's root folder",
    .examples = "cmake -B build -DCUDAToolkit_ROOT=\"$(cudaenv path 12.2)\"",
    .options = OPTIONS(&platform_option),
    .most_arguments = 1,
    .run = run,
};
