#include "command.h"

#include "cudaenv/core/text.h"

#include <stdio.h>

static void print_options(struct ce_arena *arena, const char *title,
                          const struct option *const *options)
{
    if (options)
        printf("\n%s:\n", title);
    for (; options && *options; options++) {
        const struct option *option = *options;
        const char *letter = option->letter ? ce_format(arena, "-%c, ", option->letter) : "";
        printf(
            "  %-24s %s\n",
            ce_format(arena, "%s--%s %s", letter, option->name, option->value ? option->value : ""),
            option->help);
    }
}

static void print_command(struct ce_arena *arena, const struct command *command)
{
    printf("Usage: cudaenv %s [OPTIONS]%s%s\n\n%s.\n", command->name, *command->usage ? " " : "",
           command->usage, command->summary);
    print_options(arena, "Options", command->options);
    print_options(arena, "Options of every command", common_options);
    printf("\nExamples:\n  %s\n", ce_replace(arena, command->examples, "\n", "\n  "));
}

static bool is_in_group(const struct command *command, const char *group)
{
    return !group || ce_after(command->name, group);
}

static void print_overview(const char *group)
{
    puts("cudaenv installs CUDA toolkits side by side, without root, and proves that they work.\n\n"
         "Usage: cudaenv COMMAND [OPTIONS]\n\nCommands:");
    for (const struct command *const *command = commands; *command; command++)
        if (is_in_group(*command, group))
            printf("  %-15s %s\n", (*command)->name, (*command)->summary);
    puts("\nExamples:\n  cudaenv install 12.2\n  eval \"$(cudaenv env 12.2)\"\n\n"
         "'cudaenv help COMMAND' and 'man cudaenv' say more; 'cudaenv --version' gives the "
         "version.");
}

static json_t *describe(const struct command *command)
{
    json_t *options = json_array();
    const struct option *const *lists[] = {command->options, common_options};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        for (const struct option *const *option = lists[i]; option && *option; option++)
            json_array_append_new(options,
                                  json_pack("{ss ss? ss}", "name", (*option)->name, "value",
                                            (*option)->value, "help", (*option)->help));
    return json_pack("{ss ss ss so}", "name", command->name, "usage", command->usage, "summary",
                     command->summary, "options", options);
}

void help_show(struct invocation *cli, const struct command *command, const char *group)
{
    if (!cli->json) {
        command ? print_command(cli->arena, command) : print_overview(group);
        return;
    }
    json_t *described = json_array();
    for (const struct command *const *each = commands; *each; each++)
        if (command ? *each == command : is_in_group(*each, group))
            json_array_append_new(described, describe(*each));
    cli_answer(cli, json_pack("{so}", "commands", described));
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    const struct command *command = NULL;
    if (cli->arguments.count && !command_find(cli->arena, &cli->arguments, &command, err))
        return false;
    help_show(cli, command, cli_first_argument(cli));
    return true;
}

const struct command command_help = {
    .name = "help",
    .usage = "[COMMAND]",
    .summary = "Show the commands, or the options of one",
    .examples = "cudaenv help install",
    .most_arguments = 2,
    .run = run,
};
