/* The frame around the commands. Each command is declared once, and parsing, help and completion
 * all come from that declaration. */
#ifndef CUDAENV_CLI_COMMAND_H
#define CUDAENV_CLI_COMMAND_H

#include "cudaenv/base/context.h"
#include "cudaenv/base/json.h"

#define MANY 1000
/* These separate the names in a list. */
#define COMMAS ", \t\r\n"

/* Where the help and completion offer a command or an option. It works in any case. */
enum shown {
    SHOWN,
    SHOWN_FIRST, /* It is an everyday command. */
    SHOWN_ON_WINDOWS,
    HIDDEN, /* Only cudaenv's own scripts and actions need it. */
};

struct option {
    const char *name;  /* It is written without "--". */
    const char *value; /* The help's name for the value, or NULL for a flag. */
    const char *help;
    char letter;         /* The short form, or 0. */
    bool value_optional; /* The value is then given only as --name=VALUE, and is "" otherwise. */
    const char *choices; /* The words that complete its value, between spaces. */
    enum shown shown;
};

struct options {
    CE_VECTOR(const struct option *);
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
    struct ce_strings program; /* The command that follows "--". */
    struct ce_cache *cache;
    const char *ignored_error; /* The last error that --ignore-errors let pass. */
    bool json;
    json_t *result; /* Under --json it is printed at the end, with the error if there is one. */
    int status;     /* The exit status, where it is not the usual one. */
};

struct command {
    const char *name;
    const char *usage;   /* What follows the name in the usage line. */
    const char *summary; /* It has at most 62 characters, to fit a line of the help. */
    enum shown shown;
    const char *examples;
    const struct option *const *options; /* The list ends with NULL. */
    unsigned arguments[2];               /* the least and the most */
    enum {
        NO_PROGRAM,
        NEEDS_PROGRAM, /* A program to run follows "--". */
        MAY_HAVE_PROGRAM,
        STARTS_PROGRAM, /* It needs no "--": it starts at the first word that is not an option. */
    } program;
    bool home_optional; /* Where there is no home, the command runs with NULL for it. */
    /* For a command whose output a shell runs, this gives what to print after a failure, so that
     * the shell fails too. */
    const char *(*failing_script)(const struct invocation *cli);
    bool (*run)(struct invocation *cli, struct ce_error *err);
};

#define OPTIONS(...) ((const struct option *const[]){__VA_ARGS__, NULL})
#define OPTION(...) (&(const struct option){.name = __VA_ARGS__})

/* The list ends with NULL. */
extern const struct command *const commands[];

/* Returns the command's own options and then those of every command. `command` may be NULL. */
struct options command_options(struct ce_arena *arena, const struct command *command);

bool is_shown(enum shown shown);
/* Returns the names that `typed` may be a misspelling or the start of. */
struct ce_strings names_like(struct ce_arena *arena, const char *typed,
                             const struct ce_strings *names);
/* Finds the command whose name is these one or two words. It gives NULL for a single word that only
 * starts names, such as "cache". */
bool command_find(struct ce_arena *arena, const struct ce_strings *words,
                  const struct command **command, struct ce_error *err);
bool cli_parse(struct invocation *cli, char **words, struct ce_error *err);

bool cli_has(const struct invocation *cli, const char *option);
/* Returns the last value that was given, or NULL. */
const char *cli_value(const struct invocation *cli, const char *option);
struct ce_strings cli_values(const struct invocation *cli, const char *option);
/* Returns the items of all its values, as in "--with a,b --with c". */
struct ce_strings cli_items(const struct invocation *cli, const char *option,
                            const char *separators);
/* Leaves `number` as it is when the option was not given. */
bool cli_number(const struct invocation *cli, const char *option, uint64_t most, uint64_t *number,
                struct ce_error *err);
/* Returns the first that was given of these options, which stand between spaces, or NULL. */
const char *cli_first_given(const struct invocation *cli, const char *options);
/* Returns NULL when there is none. */
const char *cli_first_argument(const struct invocation *cli);

/* Looks up the program that follows "--" on the environment's PATH. On failure, it sets the exit
 * status that a shell would give. */
bool cli_find_program(struct invocation *cli, const struct ce_strings *environment,
                      struct ce_error *err);

/* A command gives its result in both forms, and --json picks one. cli_answer adds the members of
 * the object that json_pack would make, and cli_print writes a line. */
void cli_answer(struct invocation *cli, const char *format, ...);
void cli_print(const struct invocation *cli, const char *format, ...) CE_PRINTF(2, 3);
/* These two add to an array and to an object what json_pack makes. */
#define append_json(array, ...) json_array_append_new(array, json_pack(__VA_ARGS__))
#define merge_json(object, ...) json_object_update_new(object, json_pack(__VA_ARGS__))
/* These two write a line to stderr. --quiet leaves out a status, but not a notice. */
#define cli_status(cli, ...) ce_log(&(cli)->context, CE_STATUS, __VA_ARGS__)
#define cli_notice(cli, ...) ce_log(&(cli)->context, CE_NOTICE, __VA_ARGS__)
/* Gives notice of a problem that does not stop the command, with its hint. */
void cli_notice_problem(const struct invocation *cli, const struct ce_error *problem);

extern const struct option remote_option, read_only_option, ignore_errors_option;
#define CACHE_COMMON &remote_option, &read_only_option

/* Returns the address of the remote that --remote or the environment names, or NULL. */
const char *cli_remote(const struct invocation *cli);
/* Returns what keeps a suggested command on the local cache: " --remote local" where a remote is
 * set, and otherwise "". Advice that frees this disk must never empty a shared remote. */
const char *cli_local_option(void);
/* Opens `cli->cache` at the first call. main closes it. */
bool cli_open_cache(struct invocation *cli, struct ce_error *err);
/* Returns true, having given a notice, for an error that --ignore-errors covers. */
bool cli_ignores_error(struct invocation *cli, const struct ce_error *err);

/* Shows the help of one command, or without one that of the commands that start with the word
 * `first`, or without that an overview. */
void help_show(struct invocation *cli, const struct command *command, const char *first);

#endif
