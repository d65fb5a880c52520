/* The programs behind a graph. They are known by their contents, wherever they are installed. */
#ifndef CUDAENV_COMPILE_INPUTS_TOOLCHAIN_H
#define CUDAENV_COMPILE_INPUTS_TOOLCHAIN_H

#include "compile/host/host.h"
#include "compile/source/preprocessed.h"
#include "state.h"

struct ce_toolchain {
    struct ce_digest nvidia;
    /* This also covers the options that the host compiler's driver adds or expands. */
    struct ce_digest host;
    struct ce_inputs files;
    struct ce_host_report report;
    /* The stub includes these when the host compiler reads it, after the preprocessor's passes. */
    struct ce_preprocessed stub_headers;
    struct ce_digest fingerprint; /* It is that of `files`. */
    /* nvcc or the host compiler is a wrapper, and only running it shows what it leads to. */
    bool is_wrapped;
};

/* Runs the host compiler to learn about it. */
bool ce_toolchain_inspect(const struct ce_graph *graph, struct ce_toolchain *toolchain,
                          struct ce_error *err);
/* Learns only NVIDIA's tools, for a graph whose last action is one step that nvcc has started. */
bool ce_toolchain_inspect_nvidia(const struct ce_graph *graph, struct ce_toolchain *toolchain,
                                 struct ce_error *err);
/* Says whether the programs are still the ones that were inspected. What they make after a link to
 * the toolkit has been turned, or a compiler upgraded, must not be stored under the old digests. */
bool ce_toolchain_is_unchanged(const struct ce_job *job, const struct ce_toolchain *toolchain);

/* Fails with CE_UNSUPPORTED when a variable makes the tools do what their words do not show. */
bool ce_toolchain_check_environment(const struct ce_strings *environment, struct ce_error *err);
/* Says whether NVIDIA's tools read this variable, which is written as NAME=value. */
bool ce_is_tool_variable(const char *variable);
/* Adds to a key the variables that NVIDIA's tools read. */
void ce_key_add_tool_variables(struct ce_key_fields *key, const struct ce_job *job);

#endif
