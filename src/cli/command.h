/* A command is declared once; parsing and help come from that. */
#ifndef CUDAENV_CLI_COMMAND_H
#define CUDAENV_CLI_COMMAND_H

#include "cudaenv/context.h"
#include "cudaenv/json.h"

#define MANY 1000

struct option {
    const char *name;  /* without "--" */
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;
    char letter;         /* the short form, if there is one */
    const char *choices; /* words to complete its value with */
};

struct given {
    const struct option *option;
    const char *value;
};

/* One run of one command. */
struct call {
    struct ce_context context;
    struct ce_arena *arena;
    const struct command *command;
    struct {
        CE_VECTOR(struct given);
    } options;
    struct ce_strings arguments;
    struct ce_strings program; /* what follows "--" */
    struct ce_cache *cache;
    const char *forgiven; /* the last error that --ignore-errors let pass */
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
    /* Where a shell runs the output: what to print after a failure, so that the shell fails too. */
    const char *(*failing_script)(const struct call *call);
    bool (*run)(struct call *call, struct ce_error *err);
};

#define OPTIONS(...) ((const struct option *const[]){__VA_ARGS__, NULL})
#define OPTION(...) (&(const struct option){.name = __VA_ARGS__})

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct option *const *const common_options;

/* The command of this one or two-word name. NULL when the one word names a group of commands. */
bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err);
bool call_parse(struct call *call, char **words, struct ce_error *err);

bool call_has(const struct call *call, const char *option);
/* The last value given, or NULL. */
const char *call_value(const struct call *call, const char *option);
struct ce_strings call_values(const struct call *call, const char *option);
/* NULL when there is none. */
const char *call_first_argument(const struct call *call);

/* Looks the program after "--" up on the environment's PATH. Fails with a shell's exit status. */
bool call_find_program(struct call *call, const struct ce_strings *environment,
                       struct ce_error *err);

/* A command gives its result in both forms, and --json picks one. call_answer takes over the
 * reference; call_print writes a line. */
void call_answer(struct call *call, json_t *result);
void call_print(const struct call *call, const char *format, ...) CE_PRINTF(2, 3);

/* The words that could stand in place of the line's last, which may be empty. */
struct ce_strings complete_line(struct call *call, const char *line);
/* For one command, else for a group, else for all. */
void help_show(struct call *call, const struct command *command, const char *group);

#endif
