/* Parses the command line, and gives a command what it said: its options, its program, the form
 * of its output and its cache. */
#include "command.h"
#include "console.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/files.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>
#include <stdio.h>

static const struct option version_option = {.name = "version"};

static const struct option *find_option(struct invocation *cli, const char *word,
                                        struct ce_strings *names)
{
    struct options options = command_options(cli->arena, cli->command);
    CE_EACH (option, &options) {
        const char *name = ce_format(cli->arena, "--%s", (*option)->name);
        if (ce_equal(word, name) || ((*option)->letter && word[1] == (*option)->letter && !word[2]))
            return *option;
        if (is_shown((*option)->shown))
            CE_PUSH(cli->arena, names, name);
    }
    return NULL;
}

/* `rest` holds the later words, of which this may take the first as the value. */
static bool take_option(struct invocation *cli, const char *word, char ***rest,
                        struct ce_error *err)
{
    size_t size = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *name = ce_copy_bytes(cli->arena, word, size),
               *value = word[size] ? word + size + (word[size] == '=') : NULL;
    struct ce_strings names = {0};
    const struct option *option = find_option(cli, name, &names);
    if (!option) {
        /* What follows a letter may be its value, as in -pPASSWORD. */
        const char *stray = word[1] == '-' ? name + 2 : word + 2;
        ce_error_set(err, CE_USAGE, "there is no option '%.2s%s'", word,
                     secrets_show_stray(cli->arena, stray));
        if (cli->command && cli->command->program && cli->arguments.count)
            return ce_hint(err, "put '--' before the command to run");
        names = names_like(cli->arena, name, &names);
        return names.count && ce_hint(err, "did you mean %s?", ce_join(cli->arena, &names, " or "));
    }
    if (option->value_optional && !value)
        value = "";
    if (option->value && !value && **rest && !ce_after(**rest, "--"))
        value = *(*rest)++;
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
    if (cli->arguments.count < command->arguments[0] ||
        (command->program == STARTS_PROGRAM && !cli->program.count))
        return ce_fail(err, CE_USAGE, "%s needs %s", command->name, command->usage);
    if (command->program == NEEDS_PROGRAM && !cli->program.count)
        return ce_fail(err, CE_USAGE, "%s needs '--' and a command after it", command->name);
    if (cli->arguments.count > command->arguments[1])
        return ce_fail(err, CE_USAGE, "%s does not expect '%s'", command->name,
                       secrets_show_stray(cli->arena, cli->arguments.items[command->arguments[1]]));
    return true;
}

bool cli_parse(struct invocation *cli, char **words, struct ce_error *err)
{
    bool ok = true, literal = false;
    while (ok && *words) {
        const char *word = *words++;
        literal |= cli->command && cli->command->program == STARTS_PROGRAM && word[0] != '-';
        if (literal && cli->command && cli->command->program)
            CE_PUSH(cli->arena, &cli->program, word);
        else if (literal || word[0] != '-' || !word[1])
            ok = take_argument(cli, word, err);
        else if (ce_equal(word, "--"))
            literal = true;
        else if (!cli->command && ce_equal(word, "--version"))
            CE_PUSH(cli->arena, &cli->options, (struct option_value){&version_option, NULL});
        else
            ok = take_option(cli, word, &words, err);
    }
    /* After a parse error, a later --json still asks for that error in JSON. */
    for (; !literal && *words && !ce_equal(*words, "--"); words++)
        cli->json |= ce_equal(*words, "--json");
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

struct ce_strings cli_items(const struct invocation *cli, const char *option,
                            const char *separators)
{
    struct ce_strings values = cli_values(cli, option);
    return ce_words(cli->arena, ce_join(cli->arena, &values, separators), separators);
}

bool cli_number(const struct invocation *cli, const char *option, uint64_t most, uint64_t *number,
                struct ce_error *err)
{
    const char *text = cli_value(cli, option);
    return !text || (ce_parse_u64(text, number) && *number >= 1 && *number <= most) ||
           ce_fail(err, CE_USAGE, "--%s must be a number from 1 to %" PRIu64 ", not '%s'", option,
                   most, text);
}

const char *cli_first_given(const struct invocation *cli, const char *options)
{
    struct ce_strings names = ce_words(cli->arena, options, " ");
    CE_EACH (name, &names)
        if (cli_has(cli, *name))
            return *name;
    return NULL;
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

void cli_answer(struct invocation *cli, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!cli->result)
        cli->result = json_object();
    json_object_update_new(cli->result, json_vpack_ex(NULL, 0, format, args));
    va_end(args);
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

void cli_notice_problem(const struct invocation *cli, const struct ce_error *problem)
{
    cli_notice(cli, "%s%s%s", problem->message, *problem->hint ? "; " : "", problem->hint);
}

const struct option read_only_option = {
    .name = "read-only", NULL, "write nothing to the remote, or without one to the local cache"};
const struct option remote_option = {
    .name = "remote",
    "URL",
    "s3://BUCKET/PREFIX, https://..., file://..., github or local (default: CUDAENV_CACHE_REMOTE)"};
const struct option ignore_errors_option = {
    .name = "ignore-errors", NULL, "when the cache fails, say so and go on without it"};

const char *cli_remote(const struct invocation *cli)
{
    const char *remote =
        cli_has(cli, "remote") ? cli_value(cli, "remote") : ce_os_variable("CUDAENV_CACHE_REMOTE");
    remote = ce_trim(cli->arena, remote ? remote : "");
    return *remote && !ce_equal(remote, "local") ? remote : NULL;
}

const char *cli_local_option(void)
{
    return ce_os_variable("CUDAENV_CACHE_REMOTE") ? " --remote local" : "";
}

bool cli_open_cache(struct invocation *cli, struct ce_error *err)
{
    return cli->cache || ce_cache_open(&cli->context, cli_remote(cli), cli_has(cli, "read-only"),
                                       &cli->cache, err);
}

bool cli_ignores_error(struct invocation *cli, const struct ce_error *err)
{
    if (!cli_has(cli, "ignore-errors") || err->kind == CE_USAGE || err->kind == CE_INTERRUPTED)
        return false;
    if (!cli->ignored_error || !ce_equal(cli->ignored_error, err->message))
        cli_notice(cli, "going on without the cache: %s", err->message);
    cli->ignored_error = ce_copy(cli->arena, err->message);
    return true;
}
