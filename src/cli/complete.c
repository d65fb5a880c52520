/* What could come next on a command line, from the table of commands. */
#include "cli/toolkit/common.h"

#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/activate/shell.h"
#include "cudaenv/toolkit/source/source.h"

static struct ce_strings command_words(struct ce_arena *arena, const struct ce_strings *typed)
{
    struct ce_strings words = {0};
    for (const struct command *const *command = commands; *command; command++) {
        struct ce_strings name = ce_words(arena, (*command)->name, " ");
        if (name.count > typed->count &&
            (!typed->count || ce_equal(name.items[0], typed->items[0])))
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
    const struct option *const *lists[] = {command->options, common_options};
    for (size_t i = 0; i < CE_COUNT(lists); i++) {
        for (const struct option *const *option = lists[i]; option && *option; option++) {
            CE_PUSH(cli->arena, &options, ce_format(cli->arena, "--%s", (*option)->name));
            if ((*option)->value &&
                ce_equal(typed->items[typed->count - 1], options.items[options.count - 1]))
                return value_words(cli->arena, *option);
        }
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

struct ce_strings complete_line(struct invocation *cli, const char *line)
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
