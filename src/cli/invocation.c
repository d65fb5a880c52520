/* Parsing the command line, and reading what it said. */
#include "command.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "secrets.h"

#include <stdio.h>

static const struct option version_option = {.name = "version"};

struct parser {
    struct invocation *cli;
    char **next; /* ends with NULL */
};

static const struct option *find_option(struct invocation *cli, const char *word,
                                        struct ce_strings *names)
{
    const struct option *const *lists[] = {cli->command ? cli->command->options : NULL,
                                           common_options};
    for (size_t i = 0; i < CE_COUNT(lists); i++) {
        for (const struct option *const *option = lists[i]; option && *option; option++) {
            const char *name = ce_format(cli->arena, "--%s", (*option)->name);
            if (ce_equal(word, name) ||
                ((*option)->letter && word[1] == (*option)->letter && !word[2]))
                return *option;
            CE_PUSH(cli->arena, names, name);
        }
    }
    return NULL;
}

static bool take_option(struct parser *parser, const char *word, struct ce_error *err)
{
    struct invocation *cli = parser->cli;
    size_t size = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *name = ce_copy_bytes(cli->arena, word, size),
               *value = word[size] ? word + size + (word[size] == '=') : NULL;
    struct ce_strings names = {0};
    const struct option *option = find_option(cli, name, &names);
    if (!option) {
        /* What follows a letter may be its value, as in -pPASSWORD. */
        const char *rest = word[1] == '-' ? name + 2 : word + 2;
        ce_error_set(err, CE_USAGE, "there is no option '%.2s%s'", word,
                     secrets_show_stray(cli->arena, rest));
        if (cli->command && cli->command->takes_program && cli->arguments.count)
            return ce_hint(err, "put '--' before the command to run");
        return ce_hint(err, "did you mean %s? --help lists them all",
                       ce_nearest(cli->arena, word, &names));
    }
    if (option->value_optional && !value)
        value = "";
    if (option->value && !value && *parser->next && !ce_after(*parser->next, "--"))
        value = *parser->next++;
    if (option->value && !value)
        return ce_fail(err, CE_USAGE, "--%s needs a value: %s", option->name, option->value);
    if (!option->value && value)
        return ce_fail(err, CE_USAGE, "--%s takes no value", option->name);
    CE_PUSH(cli->arena, &cli->options, (struct option_value){option, value});
    cli->json |= ce_equal(option->name, "json");
    return true;
}

/* Until the command is known, the arguments hold the words of its name. */
static bool take_argument(struct invocation *cli, const char *word, struct ce_error *err)
{
    CE_PUSH(cli->arena, &cli->arguments, word);
    if (cli->command)
        return true;
    if (!command_find(cli->arena, &cli->arguments, &cli->command, err))
        return false;
    if (cli->command)
        cli->arguments.count = 0;
    return true;
}

static bool check_arguments(const struct invocation *cli, struct ce_error *err)
{
    const struct command *command = cli->command;
    if (!command || cli_has(cli, "help"))
        return true;
    if (command->program_follows_options && !cli->program.count)
        return ce_fail(err, CE_USAGE, "%s needs %s", command->name, command->usage);
    if (command->takes_program && !command->program_optional && !cli->program.count)
        return ce_fail(err, CE_USAGE, "%s needs '--' and a command after it", command->name);
    if (cli->arguments.count < command->least_arguments)
        return ce_fail(err, CE_USAGE, "%s needs %s", command->name, command->usage);
    if (cli->arguments.count > command->most_arguments)
        return ce_fail(
            err, CE_USAGE, "%s does not expect '%s'", command->name,
            secrets_show_stray(cli->arena, cli->arguments.items[command->most_arguments]));
    return true;
}

bool cli_parse(struct invocation *cli, char **words, struct ce_error *err)
{
    struct parser parser = {cli, words};
    bool ok = true, literal = false;
    while (ok && *parser.next) {
        const char *word = *parser.next++;
        literal |= cli->command && cli->command->program_follows_options && word[0] != '-';
        if (literal && cli->command && cli->command->takes_program)
            CE_PUSH(cli->arena, &cli->program, word);
        else if (literal || word[0] != '-' || !word[1])
            ok = take_argument(cli, word, err);
        else if (ce_equal(word, "--"))
            literal = true;
        else if (!cli->command && ce_equal(word, "--version"))
            CE_PUSH(cli->arena, &cli->options, (struct option_value){&version_option, NULL});
        else
            ok = take_option(&parser, word, err);
    }
    /* After a parse error, a later --json still asks for that error in JSON. */
    for (; !literal && *parser.next && !ce_equal(*parser.next, "--"); parser.next++)
        cli->json |= ce_equal(*parser.next, "--json");
    return ok && check_arguments(cli, err);
}

bool cli_has(const struct invocation *cli, const char *option)
{
    return cli_values(cli, option).count > 0;
}

const char *cli_value(const struct invocation *cli, const char *option)
{
    struct ce_strings values = cli_values(cli, option);
    return values.count ? values.items[values.count - 1] : NULL;
}

struct ce_strings cli_values(const struct invocation *cli, const char *option)
{
    struct ce_strings values = {0};
    CE_EACH (given, &cli->options)
        if (ce_equal(given->option->name, option))
            CE_PUSH(cli->arena, &values, given->value);
    return values;
}

const char *cli_first_argument(const struct invocation *cli)
{
    return cli->arguments.count ? cli->arguments.items[0] : NULL;
}

bool cli_find_program(struct invocation *cli, const struct ce_strings *environment,
                      struct ce_error *err)
{
    const char *name = cli->program.items[0];
    cli->program.items[0] = ce_find_program(cli->arena, environment, name);
    if (cli->program.items[0])
        return true;
    bool exists = strchr(name, '/') && ce_type_of(name) != CE_ABSENT;
    cli->status = exists ? 126 : 127;
    /* A shell would take NAME=VALUE for a variable, so the value may be a secret. */
    size_t size = strcspn(name, "=");
    if (name[size] && !exists) {
        ce_error_set(err, CE_NOT_FOUND, "%.*s=...: command not found", (int)size, name);
        return ce_hint(err, "to set a variable for the command, put 'env' before it");
    }
    return ce_fail(err, CE_NOT_FOUND, "%s: %s", name,
                   exists ? "not an executable file" : "command not found");
}

void cli_answer(struct invocation *cli, json_t *result)
{
    json_decref(cli->result);
    cli->result = result;
}

void cli_print(const struct invocation *cli, const char *format, ...)
{
    if (cli->json)
        return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}
