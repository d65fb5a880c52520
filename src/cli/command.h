/* A command is declared once; parsing and help come from that. */
#ifndef CUDAENV_CLI_COMMAND_H
#define CUDAENV_CLI_COMMAND_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/json.h"

#define MANY 1000

struct option {
    const char *name;  /* without "--" */
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;
    char letter;         /* the short form, if there is one */
    bool value_optional; /* The value is then given only as --name=VALUE, and is "" otherwise. */
    const char *choices; /* words to complete its value with */
};

struct option_value {
    const struct option *option;
    const char *value;
};

/* One run of one command. */
struct invocation {
    struct ce_context context;
    struct ce_arena *arena;
    const struct command *command;
    struct {
        CE_VECTOR(struct option_value);
    } options;
    struct ce_strings arguments;
    struct ce_strings program; /* what follows "--" */
    struct ce_cache *cache;
    const char *ignored_error; /* the last error that --ignore-errors let pass */
    bool json;
    json_t *result; /* printed at the end under --json, with the error if there is one */
    int status;     /* the exit status, where it is not the usual one */
};

struct command {
    const char *name;
    const char *usage; /* what follows the name */
    const char *summary;
    const char *examples;
    const struct option *const *options; /* ends with NULL */
    unsigned least_arguments;
    unsigned most_arguments;
    bool takes_program;
    /* The program needs no "--": it starts at the first word that is not an option. */
    bool program_follows_options;
    /* Where a shell runs the output: what to print after a failure, so that the shell fails too. */
    const char *(*failing_script)(const struct invocation *cli);
    bool (*run)(struct invocation *cli, struct ce_error *err);
};

#define OPTIONS(...) ((const struct option *const[]){__VA_ARGS__, NULL})
#define OPTION(...) (&(const struct option){.name = __VA_ARGS__})

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct option *const *const common_options;

/* The command of this one or two-word name. NULL when the one word names a group of commands. */
bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err);
bool cli_parse(struct invocation *cli, char **words, struct ce_error *err);

bool cli_has(const struct invocation *cli, const char *option);
/* The last value given, or NULL. */
const char *cli_value(const struct invocation *cli, const char *option);
struct ce_strings cli_values(const struct invocation *cli, const char *option);
/* NULL when there is none. */
const char *cli_first_argument(const struct invocation *cli);

/* Looks the program after "--" up on the environment's PATH. Fails with a shell's exit status. */
bool cli_find_program(struct invocation *cli, const struct ce_strings *environment,
                      struct ce_error *err);

/* A command gives its result in both forms, and --json picks one. call_answer takes over the
 * reference; call_print writes a line. */
void cli_answer(struct invocation *cli, json_t *result);
void cli_print(const struct invocation *cli, const char *format, ...) CE_PRINTF(2, 3);

/* The words that could stand in place of the line's last, which may be empty. */
struct ce_strings complete_line(struct invocation *cli, const char *line);
/* For one command, else for a group, else for all. */
void help_show(struct invocation *cli, const struct command *command, const char *group);

#endif
