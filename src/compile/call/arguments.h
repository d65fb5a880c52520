/* What a call of nvcc asks for, read from its command line without running anything. */
#ifndef CUDAENV_COMPILE_CALL_ARGUMENTS_H
#define CUDAENV_COMPILE_CALL_ARGUMENTS_H

#include "options.h"

#define CE_OPTIONS_FILE_LIMIT (16 * CE_MIB)

/* One option with one value. An option that only the host compiler knows has the name "". */
struct ce_argument {
    const char *name;
    const char *value; /* It is "" for an option that takes none. */
    enum ce_option_role role;
};

struct ce_dependency_request {
    const char *file; /* It is NULL when the call writes no dependency file. */
    const char *target;
    bool system_headers;
    bool phony_targets;
};

struct ce_nvcc_call {
    const struct ce_strings *words; /* The first is the path of nvcc. */
    /* These are the options that can change the result, in nvcc's order. They include those from
     * options files, NVCC_PREPEND_FLAGS, NVCC_APPEND_FLAGS and NVCC_CCBIN. */
    struct {
        CE_VECTOR(struct ce_argument);
    } arguments;
    const char *source;
    const char *output;
    struct ce_dependency_request dependencies;
    unsigned threads;        /* It is 0 for as many as there are processors. */
    bool depends_on_machine; /* An option such as -arch=native asks about the hardware. */
};

/* Fails with CE_UNSUPPORTED for a call that is not cached. The message then gives the reason in a
 * few words that name no file, for the statistics. The other readers in this layer do the same. */
bool ce_nvcc_call_parse(struct ce_arena *arena, const struct ce_strings *words,
                        const struct ce_strings *environment,
                        bool (*is_safe_host_flag)(const char *word), struct ce_nvcc_call *call,
                        struct ce_error *err);

struct ce_nvcc_calls {
    CE_VECTOR(struct ce_nvcc_call);
};

/* Reads a call that nvcc is carrying out, which may also link or have other inputs. It gives a call
 * for each CUDA source, in which the dependencies mean nothing. */
bool ce_nvcc_calls_parse(struct ce_arena *arena, const struct ce_strings *words,
                         const struct ce_strings *environment,
                         bool (*is_safe_host_flag)(const char *word), struct ce_nvcc_calls *calls,
                         struct ce_error *err);

struct ce_nvcc_commands {
    CE_VECTOR(struct ce_strings);
};

/* Returns a command for each source of a call that has several, where running them in turn does
 * what the call does. For any other call it returns none. */
struct ce_nvcc_commands ce_nvcc_call_split(struct ce_arena *arena, const struct ce_strings *words,
                                           const struct ce_strings *environment,
                                           bool (*is_safe_host_flag)(const char *word));

#endif
