#include "common.h"

#include "cudaenv/os/os.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    static const char *const choosers[] = {[CE_BY_VARIABLE] = "variable",
                                           [CE_BY_PIN] = "pin",
                                           [CE_BY_LOCK] = "lock",
                                           [CE_BY_DEFAULT] = "default"};
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_choice choice;
    struct ce_toolkit toolkit;
    if (!ce_choose(&cli->context, NULL, &environment, &choice, err) ||
        !ce_choice_open(&cli->context, &choice, ce_platform_native(), &toolkit, err))
        return false;
    cli_print(cli, "%s (chosen by %s)", ce_version_show(toolkit.contents.release).text,
              choice.by == CE_BY_DEFAULT ? "the default" : choice.setting);
    json_t *result = toolkit_json(cli->arena, &toolkit);
    json_object_update_new(result,
                           json_pack("{ss ss so}", "requested",
                                     ce_version_show(choice.version).text, "chosen_by",
                                     choosers[choice.by], "origin", ce_json_text(choice.setting)));
    cli_answer(cli, result);
    return true;
}

const struct command command_current = {
    .name = "current",
    .usage = "",
    .summary = "Show the version that applies here, and what chose it",
    .examples = "cudaenv current",
    .run = run,
};
