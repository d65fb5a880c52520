/* Parsing the command line, and reading what it said. */
#include "command.h"

#include "cudaenv/files.h"
#include "cudaenv/text.h"
#include "cudaenv/variables.h"

#include <stdio.h>

static const struct option version_option = {.name = "version"};

struct parser {
    struct call *call;
    char **next; /* ends with NULL */
};

static const struct option *find_option(struct call *call, const char *word,
                                        struct ce_strings *names)
{
    const struct option *const *lists[] = {call->command ? call->command->options : NULL,
                                           common_options};
    for (size_t i = 0; i < CE_COUNT(lists); i++) {
        for (const struct option *const *option = lists[i]; option && *option; option++) {
            const char *name = ce_format(call->arena, "--%s", (*option)->name);
            if (ce_equal(word, name) ||
                ((*option)->letter && word[1] == (*option)->letter && !word[2]))
                return *option;
            CE_PUSH(call->arena, names, name);
        }
    }
    return NULL;
}

static bool take_option(struct parser *parser, const char *word, struct ce_error *err)
{
    struct call *call = parser->call;
    size_t size = word[1] == '-' ? strcspn(word, "=") : 2;
    const char *name = ce_copy_bytes(call->arena, word, size),
               *value = word[size] ? word + size + (word[size] == '=') : NULL;
    struct ce_strings names = {0};
    const struct option *option = find_option(call, name, &names);
    if (!option) {
        ce_error_set(err, CE_USAGE, "there is no option '%s'", word[1] == '-' ? name : word);
        if (call->command && call->command->takes_program && call->arguments.count)
            return ce_hint(err, "put '--' before the command to run");
        return ce_hint(err, "did you mean %s? --help lists them all",
                       ce_nearest(call->arena, word, &names));
    }
    if (option->value && !value && *parser->next && !ce_after(*parser->next, "--"))
        value = *parser->next++;
    if (option->value && !value)
        return ce_fail(err, CE_USAGE, "--%s needs a value: %s", option->name, option->value);
    if (!option->value && value)
        return ce_fail(err, CE_USAGE, "--%s takes no value", option->name);
    CE_PUSH(call->arena, &call->options, (struct given){option, value});
    call->json |= ce_equal(option->name, "json");
    return true;
}

/* Until the command is known, the arguments hold the words of its name. */
static bool take_argument(struct call *call, const char *word, struct ce_error *err)
{
    CE_PUSH(call->arena, &call->arguments, word);
    if (call->command)
        return true;
    if (!command_find(call->arena, &call->arguments, &call->command, err))
        return false;
    if (call->command)
        call->arguments.count = 0;
    return true;
}

static bool check_arguments(const struct call *call, struct ce_error *err)
{
    const struct command *command = call->command;
    if (!command || call_has(call, "help"))
        return true;
    if (command->takes_program && !call->program.count)
        return ce_fail(err, CE_USAGE, "%s needs '--' and a command after it", command->name);
    if (call->arguments.count < command->least_arguments)
        return ce_fail(err, CE_USAGE, "%s needs %s", command->name, command->usage);
    if (call->arguments.count > command->most_arguments)
        return ce_fail(err, CE_USAGE, "%s does not expect '%s'", command->name,
                       call->arguments.items[command->most_arguments]);
    return true;
}

bool call_parse(struct call *call, char **words, struct ce_error *err)
{
    struct parser parser = {call, words};
    bool ok = true, literal = false;
    while (ok && *parser.next) {
        const char *word = *parser.next++;
        if (literal && call->command && call->command->takes_program)
            CE_PUSH(call->arena, &call->program, word);
        else if (literal || word[0] != '-' || !word[1])
            ok = take_argument(call, word, err);
        else if (ce_equal(word, "--"))
            literal = true;
        else if (!call->command && ce_equal(word, "--version"))
            CE_PUSH(call->arena, &call->options, (struct given){&version_option, NULL});
        else
            ok = take_option(&parser, word, err);
    }
    /* The error is owed in JSON, wherever the flag stands. */
    for (; !literal && *parser.next && !ce_equal(*parser.next, "--"); parser.next++)
        call->json |= ce_equal(*parser.next, "--json");
    return ok && check_arguments(call, err);
}

bool call_has(const struct call *call, const char *option)
{
    return call_values(call, option).count > 0;
}

const char *call_value(const struct call *call, const char *option)
{
    struct ce_strings values = call_values(call, option);
    return values.count ? values.items[values.count - 1] : NULL;
}

struct ce_strings call_values(const struct call *call, const char *option)
{
    struct ce_strings values = {0};
    CE_EACH (given, &call->options)
        if (ce_equal(given->option->name, option))
            CE_PUSH(call->arena, &values, given->value);
    return values;
}

const char *call_first_argument(const struct call *call)
{
    return call->arguments.count ? call->arguments.items[0] : NULL;
}

bool call_find_program(struct call *call, const struct ce_strings *environment,
                       struct ce_error *err)
{
    const char *name = call->program.items[0];
    call->program.items[0] = ce_find_program(call->arena, environment, name);
    if (call->program.items[0])
        return true;
    bool exists = strchr(name, '/') && ce_type_of(name) != CE_ABSENT;
    call->status = exists ? 126 : 127;
    return ce_fail(err, CE_NOT_FOUND, "%s: %s", name,
                   exists ? "not an executable file" : "command not found");
}

void call_answer(struct call *call, json_t *result)
{
    json_decref(call->result);
    call->result = result;
}

void call_print(const struct call *call, const char *format, ...)
{
    if (call->json)
        return;
    va_list args;
    va_start(args, format);
    vprintf(format, args);
    va_end(args);
    putchar('\n');
}
