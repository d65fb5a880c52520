#include "common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

const struct option platform_option = {.name = "platform",
                                       "NAME",
                                       "for another system, such as linux-sbsa or windows-x86_64",
                                       .choices = "linux-x86_64 linux-sbsa windows-x86_64"};
const struct option source_option = {
    .name = "source",
    "NAME",
    "nvidia, conda or pypi (default: CUDAENV_SOURCES, or each in turn)",
    .choices = "nvidia conda"};
const struct option require_gpu_option = {
    .name = "require-gpu", NULL, "fail when there is no GPU to run the kernels on"};

bool cli_platform(const struct invocation *cli, const struct ce_platform **platform,
                  struct ce_error *err)
{
    return ce_platform_find(cli_value(cli, "platform"), platform, err);
}

bool cli_toolkit_for(const struct invocation *cli, const struct ce_platform *platform,
                     struct ce_toolkit *toolkit, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_choice choice;
    return ce_choose(&cli->context, cli_first_argument(cli), &environment, &choice, err) &&
           ce_choice_open(&cli->context, &choice, platform, toolkit, err);
}

bool cli_toolkit(const struct invocation *cli, struct ce_toolkit *toolkit, struct ce_error *err)
{
    const struct ce_platform *platform;
    return cli_platform(cli, &platform, err) && cli_toolkit_for(cli, platform, toolkit, err);
}

void cli_notice_override(const struct invocation *cli, enum ce_chooser made_by)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_choice choice;
    struct ce_error problem;
    if (!ce_choose(&cli->context, NULL, &environment, &choice, &problem))
        ce_log(&cli->context, CE_NOTICE, "%s; %s", problem.message, problem.hint);
    else if (choice.by < made_by)
        ce_log(&cli->context, CE_NOTICE, "here %s comes first, and chooses %s", choice.setting,
               ce_version_show(choice.version).text);
}

json_t *toolkit_json(struct ce_arena *arena, const struct ce_toolkit *toolkit)
{
    const struct ce_release_contents *contents = &toolkit->contents;
    struct ce_strings components = ce_archives_components(arena, &contents->archives);
    ce_strings_sort(&components);
    return json_pack("{ss ss ss so so}", "version", ce_version_show(contents->release).text,
                     "platform", contents->platform->name, "source", contents->source, "path",
                     ce_json_text(toolkit->root), "components", ce_json_strings(&components));
}

const char *report_summary(struct ce_arena *arena, const struct ce_report *report)
{
    struct ce_strings names = {0};
    size_t built = 0;
    CE_EACH (gpu, &report->gpus)
        CE_PUSH(arena, &names, ce_format(arena, "%s (sm_%u)", gpu->name, gpu->sm));
    CE_EACH (result, report)
        built += result->built;
    const char *where = names.count
                            ? ce_format(arena, "on %s%s", ce_join(arena, &names, ", "),
                                        report->compat ? ", with the compat libraries" : "")
                            : ce_format(arena, "(%zu compiled and linked; none ran, since %s)",
                                        built, report->gpus.absence);
    return ce_format(arena, "%zu passed, %zu failed, %zu skipped %s",
                     report->totals[CE_CHECK_PASSED], report->totals[CE_CHECK_FAILED],
                     report->totals[CE_CHECK_SKIPPED], where);
}
