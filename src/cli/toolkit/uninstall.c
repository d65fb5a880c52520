#include "common.h"

#include "cudaenv/toolkit/install.h"
#include "cudaenv/toolkit/visual_studio.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const struct ce_platform *platform;
    struct ce_version wanted, removed;
    struct ce_toolkit toolkit;
    if (!cli_platform(cli, &platform, err) ||
        !ce_version_parse(cli_first_argument(cli), &wanted, err))
        return false;
    bool adopted = ce_toolkit_open(&cli->context, platform, wanted, &toolkit, err) &&
                   ce_is_adopted(&toolkit.contents);
    if (!ce_uninstall(&cli->context, platform, wanted, &removed, err))
        return false;
    size_t files;
    if (platform->windows &&
        !ce_studios_unregister(&cli->context, &(struct ce_strings){0}, removed, &files, err))
        ce_log(&cli->context, CE_NOTICE, "it is still registered with Visual Studio: %s; %s",
               err->message, err->hint);
    ce_log(&cli->context, CE_STATUS,
           adopted
               ? "Forgot CUDA %s. Its own folder is as it was."
               : "Removed CUDA %s. Its components stay for a quick reinstall until 'cudaenv gc'.",
           ce_version_show(removed).text);
    cli_answer(cli, json_pack("{ss ss}", "version", ce_version_show(removed).text, "platform",
                              platform->name));
    return true;
}

const struct command command_uninstall = {
    .name = "uninstall",
    .usage = "VERSION",
    .summary = "Remove a toolkit",
    .examples = "cudaenv uninstall 12.2 && cudaenv gc",
    .options = OPTIONS(&platform_option),
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
