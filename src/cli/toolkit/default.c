#include "common.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_version version, release;
    if (!ce_version_parse(cli_first_argument(cli), &version, err) ||
        !ce_toolkit_match(&cli->context, ce_platform_native(), version, &release, err) ||
        !ce_default_set(&cli->context, version, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "The default is CUDA %s", ce_version_show(version).text);
    cli_notice_override(cli, CE_BY_DEFAULT);
    cli_answer(cli, json_pack("{ss}", "version", ce_version_show(version).text));
    return true;
}

const struct command command_default = {
    .name = "default",
    .usage = "VERSION",
    .summary = "Choose the version to use where nothing else chooses one",
    .examples = "cudaenv default 12.8",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
