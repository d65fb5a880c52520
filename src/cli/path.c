#include "toolkits.h"

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_toolkit toolkit;
    if (!call_toolkit(call, &toolkit, err) || !ce_toolkit_is_there(call->arena, &toolkit, err))
        return false;
    call_print(call, "%s", toolkit.root);
    call_answer(call, toolkit_json(call->arena, &toolkit));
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
