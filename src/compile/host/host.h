/* The host compiler, which preprocesses the source and compiles the CPU's code. All that depends on
 * its command line or on its answers is behind this table. */
#ifndef CUDAENV_COMPILE_HOST_HOST_H
#define CUDAENV_COMPILE_HOST_HOST_H

#include "compile/graph/graph.h"
#include "compile/source/preprocessed.h"

/* What a host compiler says of itself for one command. */
struct ce_host_report {
    const char *driver;    /* The program that really ran has this name. */
    const char *compiler;  /* This is the path of the compiler proper. */
    const char *assembler; /* It is NULL where that is built in. */
    /* These are its version, and the options that the driver adds or expands. */
    struct ce_strings facts;
    /* It searches these for headers, in order. Only a name in quotes is looked for in the first
     * `quote_folders` of them. */
    struct ce_strings header_folders;
    size_t quote_folders;
    /* It would search these too, but they are missing, are not folders, or repeat another. */
    struct ce_strings dropped_folders;
    const char *implicit_header; /* It includes this one of its own accord, if it finds it. */
    bool shows_positions;        /* Any code can learn its own position from it. */
};

/* What the command of a pass puts before the source. */
struct ce_host_prelude {
    struct ce_strings macros; /* Each is NAME or NAME=VALUE. */
    struct ce_strings headers;
};

/* The folders below which a compile is to give files relative names. */
struct ce_hidden_folders {
    struct ce_strings roots;
    bool in_debug; /* That goes for debug information too, and there also for the working folder. */
};

/* A function that meets something unknown fails with CE_UNSUPPORTED. */
struct ce_host {
    /* Says whether nvcc can pass this word on without a file being touched that no action declares.
     */
    bool (*is_safe_flag)(const char *word);
    /* Fills in an action from its words. The graph has the actions before it. */
    bool (*declare)(const struct ce_graph *graph, struct ce_action *action, struct ce_error *err);
    struct ce_host_prelude (*prelude)(struct ce_arena *arena, const struct ce_action *pass);
    /* A header that is forced on the compile of the host code is read again there, without CUDA's
     * macros. `read` is what the compile gave as a pass. This refuses what no key would cover. */
    bool (*check_prelude)(struct ce_arena *arena, const struct ce_action *compile,
                          const struct ce_preprocessed *read, struct ce_error *err);
    /* Runs the compiler to learn about it. */
    bool (*inspect)(const struct ce_job *job, const struct ce_action *pass,
                    struct ce_host_report *report, struct ce_error *err);

    /* Returns the action as a pass whose output repeats each #include. */
    struct ce_action (*as_pass)(struct ce_arena *arena, const struct ce_action *action,
                                bool is_silent);
    /* Says whether the compiler can give relative names to the files below a folder, in the code or
     * in its debug information too. */
    bool (*can_hide_folders)(const struct ce_graph *graph, bool in_debug);
    /* Returns the compile so that its object names neither those folders nor the scratch folder. */
    struct ce_action (*hiding_folders)(const struct ce_graph *graph,
                                       const struct ce_action *compile,
                                       const struct ce_hidden_folders *hidden);
};

static inline bool ce_unknown_host(struct ce_error *err)
{
    return ce_fail(err, CE_UNSUPPORTED, "a host compiler that is not recognised");
}

/* GCC and Clang, which share a command line. */
extern const struct ce_host ce_gnu_host;

#endif
