#include "common.h"

#include "cudaenv/base/files.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_version version, release, active;
    const char *path;
    if (!ce_version_parse(cli_first_argument(cli), &version, err) ||
        !ce_absolute_path(cli->arena, CE_PIN_FILE, &path, err) ||
        !ce_version_file_write(cli->arena, path, version, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Pinned CUDA %s in %s", ce_version_show(version).text, path);
    if (!ce_toolkit_match(&cli->context, ce_platform_native(), version, &release, err))
        ce_log(&cli->context, CE_NOTICE, "%s; %s", err->message, err->hint);
    else if (ce_active_release(&cli->context, &environment, &active) &&
             ce_version_compare(active, release) != 0)
        ce_log(&cli->context, CE_NOTICE,
               "this shell keeps CUDA %s until you load 'cudaenv env' again",
               ce_version_show(active).text);
    cli_notice_override(cli, CE_BY_PIN);
    cli_answer(cli, json_pack("{ss so}", "version", ce_version_show(version).text, "file",
                              ce_json_text(path)));
    return true;
}

const struct command command_pin = {
    .name = "pin",
    .usage = "VERSION",
    .summary = "Choose the version for this folder and those below, in .cuda-version",
    .examples = "cudaenv pin 12.2 && cudaenv install",
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
