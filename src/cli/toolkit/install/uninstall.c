#include "cli/toolkit/common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/host/visual_studio.h"
#include "cudaenv/toolkit/install/install.h"
#include "cudaenv/toolkit/install/maintenance.h"

static void announce(struct invocation *cli, const struct ce_platform *platform,
                     const struct ce_removal *removal)
{
    struct ce_version_text release = ce_version_show(removal->release);
    struct ce_toolkit shared;
    struct ce_error ignored;
    size_t locks = removal->locked_trees;
    if (removal->adopted)
        ce_log(&cli->context, CE_STATUS, "Forgot CUDA %s. Its own folder is as it was.",
               release.text);
    else
        ce_log(&cli->context, CE_STATUS,
               "Removed CUDA %s%s. Its components stay for a quick reinstall until 'cudaenv gc'.",
               release.text,
               locks ? ce_format(cli->arena, ", with its %s",
                                 locks > 1 ? "trees for locks" : "tree for a lock")
                     : "");
    if (ce_toolkit_open(&cli->context, platform, removal->release, &shared, &ignored))
        ce_log(&cli->context, CE_STATUS, "The one in the shared home %s takes its place.",
               shared.home);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const struct ce_platform *platform;
    struct ce_version wanted;
    struct ce_removal removal;
    if (!cli_platform(cli, &platform, err) ||
        !ce_version_parse(cli_first_argument(cli), &wanted, err) ||
        !ce_uninstall(&cli->context, platform, wanted, &removal, err))
        return false;
    size_t files;
    if (platform->windows && !ce_studios_unregister(&cli->context, &(struct ce_strings){0},
                                                    removal.release, &files, err))
        ce_log(&cli->context, CE_NOTICE, "it is still registered with Visual Studio: %s; %s",
               err->message, err->hint);
    announce(cli, platform, &removal);
    cli_answer(cli, json_pack("{ss ss}", "version", ce_version_show(removal.release).text,
                              "platform", platform->name));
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
