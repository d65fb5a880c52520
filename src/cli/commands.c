/* The table of commands, the search in it, and the help that is made from it. */
#include "command.h"
#include "secrets.h"

#include "cudaenv/core/text.h"

#include <stdio.h>

// clang-format off
#define COMMANDS(X) \
    X(install) X(uninstall) X(list) X(env) X(exec) X(path) X(pin) X(default) X(current) \
    X(lock) X(adopt) X(arch) X(selftest) X(doctor) X(verify) X(gc) X(bundle) X(mirror) \
    X(vs_list) X(vs_install) X(vs_uninstall) \
    X(cache_run) X(cache_save) X(cache_restore) X(cache_key) X(cache_explain) X(cache_import) X(cache_list) \
    X(cache_show) X(cache_rm) X(cache_gc) X(cache_verify) X(cache_export) X(cache_keygen) \
    X(compile) X(cache_stats) X(cache_results) \
    X(init) X(completions) X(help)
// clang-format on

#define DECLARE(name) extern const struct command command_##name;
#define LIST(name) &command_##name,
COMMANDS(DECLARE)
const struct command *const commands[] = {COMMANDS(LIST) NULL};

static const struct option *const *const common_options =
    OPTIONS(OPTION("json", .help = "print the result as JSON"),
            OPTION("quiet", .help = "print only results, notices and errors", .letter = 'q'),
            OPTION("verbose", .help = "also print requests and the output of other programs",
                   .letter = 'v'),
            OPTION("offline", .help = "use no network"),
            OPTION("jobs", "N", "work on N processors (default: all)", .letter = 'j'),
            OPTION("help", .help = "show this help", .letter = 'h'));

struct options command_options(struct ce_arena *arena, const struct command *command)
{
    const struct option *const *lists[] = {command ? command->options : NULL, common_options};
    struct options options = {0};
    for (size_t i = 0; i < CE_COUNT(lists); i++)
        for (const struct option *const *option = lists[i]; option && *option; option++)
            CE_PUSH(arena, &options, *option);
    return options;
}

/* What other version managers call our commands. */
static const char *our_word_for(const char *word)
{
    static const char *const pairs[][2] = {
        {"remove", "uninstall"},
        {"rm", "uninstall"},
        {"activate", "env"},
        {"deactivate", "env --unset"},
        {"use", "env, pin or default"},
        {"version", "--version"},
        {"run", "exec"},
        {"ls", "list"},
        {"test", "selftest"},
    };
    for (size_t i = 0; i < CE_COUNT(pairs); i++)
        if (ce_equal(word, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err)
{
    struct ce_strings names = {0};
    const char *one = words->items[0],
               *two = ce_format(arena, "%s %s", one, words->count > 1 ? words->items[1] : "");
    bool is_group = false;
    for (const struct command *const *each = commands; *each; each++) {
        *command = *each;
        if (ce_equal((*each)->name, one) || ce_equal((*each)->name, two))
            return true;
        is_group |= ce_after((*each)->name, ce_format(arena, "%s ", one)) != NULL;
        CE_PUSH(arena, &names, (*each)->name);
    }
    *command = NULL;
    if (is_group && words->count == 1)
        return true;
    ce_error_set(err, CE_USAGE, "there is no command '%s%s%s'", is_group ? one : "",
                 is_group ? " " : "", secrets_show_stray(arena, is_group ? words->items[1] : one));
    return ce_hint(err, "did you mean %s? 'cudaenv help' lists them all",
                   our_word_for(one) ? our_word_for(one)
                                     : ce_nearest(arena, is_group ? two : one, &names));
}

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

static json_t *describe(struct ce_arena *arena, const struct command *command)
{
    struct options all = command_options(arena, command);
    json_t *options = json_array();
    CE_EACH (option, &all)
        json_array_append_new(options, json_pack("{ss ss? ss}", "name", (*option)->name, "value",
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
            json_array_append_new(described, describe(cli->arena, *each));
    cli_answer(cli, json_pack("{so}", "commands", described));
}

static bool run_help(struct invocation *cli, struct ce_error *err)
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
    .run = run_help,
};
