#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_version version, release = {0};
    const char *active = ce_activated_value(cli->arena, &environment, CE_ACTIVE_VARIABLE);
    const char *path;
    if (!ce_version_parse(cli_first_argument(cli), &version, err) ||
        !ce_absolute_path(cli->arena, CE_PIN_FILE, &path, err) ||
        !ce_version_file_write(cli->arena, path, version, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Pinned CUDA %s in %s", ce_version_show(version).text, path);
    struct ce_choice choice;
    struct ce_toolkit chosen;
    if (ce_choose(&cli->context, NULL, &(struct ce_strings){0}, &choice, err) &&
        ce_choice_open(&cli->context, &choice, ce_platform_native(), &chosen, err))
        release = chosen.contents.release;
    if (!release.count && err->kind == CE_NOT_FOUND)
        ce_log(&cli->context, CE_NOTICE, "%s; %s", err->message, err->hint);
    else if (release.count && active && !ce_equal(active, ce_version_show(release).text))
        ce_log(&cli->context, CE_NOTICE,
               "this shell keeps CUDA %s until you load 'cudaenv env' again", active);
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
