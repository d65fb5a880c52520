#include "cli/toolkit/common.h"

#include "cudaenv/toolkit/install/install.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *named = cli_value(cli, "as");
    struct ce_version release = {0};
    struct ce_toolkits adopted;
    if (named && !ce_release_parse(named, &release))
        return ce_fail(err, CE_USAGE, "--as needs a whole version, such as 12.2.2");
    bool ok = ce_adopt(&cli->context, cli_first_argument(cli), release, &adopted, err);
    json_t *toolkits = json_array();
    CE_EACH (toolkit, &adopted) {
        struct ce_version_text version = ce_version_show(toolkit->contents.release);
        ce_log(&cli->context, CE_STATUS,
               "Adopted CUDA %s in %s%s%s; 'cudaenv selftest %s' proves it", version.text,
               toolkit->root, toolkit->math_root ? " and " : "",
               toolkit->math_root ? toolkit->math_root : "", version.text);
        json_array_append_new(toolkits, toolkit_json(cli->arena, toolkit));
    }
    cli_answer(cli, json_pack("{so}", "toolkits", toolkits));
    return ok;
}

const struct command command_adopt = {
    .name = "adopt",
    .usage = "DIR",
    .summary = "Use a toolkit that is already there, without ever changing it",
    .examples = "cudaenv adopt /usr/local/cuda\ncudaenv adopt /opt/nvidia/hpc_sdk",
    .options = OPTIONS(
        OPTION("as", "VERSION", "its whole version, where it states none or that one is taken")),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
