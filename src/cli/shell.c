/* The scripts for a shell's profile, and the answers that the completion script asks for. The
 * scripts' text is in the toolkit layer. */
#include "cli/toolkit/request.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/source/source.h"

static struct ce_strings command_words(struct ce_arena *arena, const struct ce_strings *typed)
{
    struct ce_strings words = {0};
    for (const struct command *const *command = commands; *command; command++) {
        struct ce_strings name = ce_words(arena, (*command)->name, " ");
        if (name.count > typed->count && (*command)->shown != HIDDEN &&
            (typed->count ? ce_equal(name.items[0], typed->items[0]) : is_shown((*command)->shown)))
            ce_strings_add_once(arena, &words, name.items[typed->count]);
    }
    return words;
}

static struct ce_strings version_words(struct invocation *cli, const struct command *command)
{
    struct ce_versions releases = ce_known_releases(cli->arena, ce_platform_native());
    struct ce_strings words = {0}, any_release = ce_words(cli->arena, "install lock arch pin", " ");
    struct ce_error ignored;
    if (!ce_strings_has(&any_release, command->name))
        ce_toolkit_releases(&cli->context, ce_platform_native(), &releases, &ignored);
    CE_EACH (release, &releases)
        CE_PUSH(cli->arena, &words, ce_copy(cli->arena, ce_version_show(*release).text));
    return words;
}

static struct ce_strings value_words(struct ce_arena *arena, const struct option *option)
{
    if (ce_equal(option->name, "shell"))
        return ce_shell_names(arena, CE_SHELL_ENV);
    struct ce_strings words = ce_words(arena, option->choices ? option->choices : "", " ");
    struct ce_components known = ce_components_load(arena);
    CE_EACH (component, &known)
        if ((option == &with_option || option == &without_option) &&
            component->profile != CE_PROFILE_NEVER)
            CE_PUSH(arena, &words, component->name);
    return words;
}

static struct ce_strings words_after(struct invocation *cli, const struct ce_strings *typed,
                                     const char *partial)
{
    const struct command *command = NULL;
    struct ce_strings options = {0};
    struct ce_error ignored;
    if (!typed->count || !command_find(cli->arena, typed, &command, &ignored) || !command)
        return command_words(cli->arena, typed);
    struct options all = command_options(cli->arena, command);
    CE_EACH (option, &all) {
        const char *name = ce_format(cli->arena, "--%s", (*option)->name);
        if ((*option)->value && ce_equal(typed->items[typed->count - 1], name))
            return value_words(cli->arena, *option);
        if (is_shown((*option)->shown))
            CE_PUSH(cli->arena, &options, name);
    }
    if (*partial == '-')
        return options;
    if (strstr(command->usage, "COMMAND]"))
        return command_words(
            cli->arena, &(struct ce_strings){.items = typed->items + 1, .count = typed->count - 1});
    if (strstr(command->usage, "VERSION"))
        return version_words(cli, command);
    if (strstr(command->usage, "SHELL"))
        return ce_shell_names(cli->arena, ce_equal(command->name, "init") ? CE_SHELL_HOOK
                                                                          : CE_SHELL_COMPLETION);
    return (struct ce_strings){0};
}

/* Returns the words that could stand in place of the line's last word, which may be empty. */
static struct ce_strings complete_line(struct invocation *cli, const char *line)
{
    const char *last = strrchr(line, ' '), *partial = last ? last + 1 : "";
    struct ce_strings typed = ce_words(
                          cli->arena,
                          ce_copy_bytes(cli->arena, line, last ? (size_t)(last - line) : 0), " "),
                      fitting = {0};
    if (!typed.count || ce_strings_has(&typed, "--"))
        return fitting;
    /* "--profile=co" is "--profile co". */
    const char *equals = *partial == '-' ? strchr(partial, '=') : NULL,
               *value = equals ? equals + 1 : partial;
    if (equals)
        CE_PUSH(cli->arena, &typed, ce_copy_bytes(cli->arena, partial, (size_t)(equals - partial)));
    struct ce_strings words = words_after(
        cli, &(struct ce_strings){.items = typed.items + 1, .count = typed.count - 1}, value);
    /* In "cublas,cu", only the last name is being typed. */
    const char *comma = strrchr(value, ','), *name = comma ? comma + 1 : value;
    CE_EACH (word, &words)
        if (ce_after(*word, name))
            CE_PUSH(cli->arena, &fitting,
                    ce_format(cli->arena, "%.*s%s", (int)(name - partial), partial, *word));
    return fitting;
}

/* The scripts run cudaenv by its full path, since PATH may lack it now or later. Where PATH has a
 * link to this program, the link is used: it outlasts an upgrade. */
static bool find_program(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(arena);
    const char *found = ce_find_program(arena, &environment, "cudaenv");
    if (!ce_os_own_path(arena, path, err))
        return false;
    if (found && ce_os_is_absolute(found) && ce_equal(ce_resolve_path(arena, found), *path))
        *path = found;
    return true;
}

static bool print_script(struct invocation *cli, enum ce_shell_use use, struct ce_error *err)
{
    const struct ce_shell *shell;
    const char *program;
    if (!ce_shell_find(cli->arena, cli_first_argument(cli), use, &shell, err) ||
        !find_program(cli->arena, &program, err))
        return false;
    const char *script = ce_shell_profile_script(cli->arena, shell, use, program);
    cli_print(cli, "%s", script);
    cli_answer(cli, "{ss}", "script", script);
    return true;
}

static bool run_init(struct invocation *cli, struct ce_error *err)
{
    return print_script(cli, CE_SHELL_HOOK, err);
}

static bool run_completions(struct invocation *cli, struct ce_error *err)
{
    if (!cli_has(cli, "line"))
        return print_script(cli, CE_SHELL_COMPLETION, err);
    struct ce_strings words = complete_line(cli, cli_value(cli, "line"));
    CE_EACH (word, &words)
        cli_print(cli, "%s", *word);
    cli_answer(cli, "{so}", "words", ce_json_strings(&words));
    return true;
}

const struct command command_init = {
    .name = "init",
    .usage = "SHELL",
    .summary = "Print a shell hook that switches to a project's toolkit on cd",
    .examples = "eval \"$(cudaenv init bash)\"\ncudaenv init fish | source\ncudaenv init pwsh | "
                "Invoke-Expression",
    .arguments = {1, 1},
    .run = run_init,
};

const struct command command_completions = {
    .name = "completions",
    .usage = "SHELL",
    .summary = "Print a script that completes commands, options and versions",
    .examples =
        "eval \"$(cudaenv completions bash)\"\ncudaenv completions pwsh | Invoke-Expression",
    .options = OPTIONS(OPTION("line", "TEXT", "print the words that could end this command line",
                              .shown = HIDDEN)),
    .arguments = {1, 1},
    .run = run_completions,
};
