/* The options that the compile cache understands. A call with any other option runs as plain nvcc,
 * because an unknown option may read or write files that the cache would not know of. */
#ifndef CUDAENV_COMPILE_CALL_OPTIONS_H
#define CUDAENV_COMPILE_CALL_OPTIONS_H

#include "cudaenv/core/memory.h"

enum ce_option_role {
    CE_OPTION_PLAIN, /* It changes only the commands of nvcc's steps. */
    CE_OPTION_PHASE, /* It says what to produce. */
    CE_OPTION_OUTPUT,
    CE_OPTION_OUTPUT_FOLDER,
    CE_OPTION_LANGUAGE,
    CE_OPTION_INCLUDE_FOLDERS,
    CE_OPTION_INCLUDE_FILES,
    CE_OPTION_HOST_COMPILER,
    CE_OPTION_FOR_TOOL, /* Its value holds options for one of NVIDIA's tools. */
    CE_OPTION_THREADS,
    CE_OPTION_OPTIONS_FILE,
    CE_OPTION_DEPENDENCIES,
    CE_OPTION_DEPENDENCY_FILE,
    CE_OPTION_DEPENDENCY_TARGET,
    CE_OPTION_PHONY_TARGETS,
};

struct ce_nvcc_option {
    const char *name; /* The short form, such as "-o". */
    const char *long_name;
    bool takes_value;
    enum ce_option_role role;
};

/* Returns the option that `word` starts with, or NULL. `value` gets the value that is part of the
 * same word, as in -O3 or --std=c++17, or NULL. */
const struct ce_nvcc_option *ce_nvcc_option_find(const char *word, const char **value);

/* Says whether cudafe++, cicc, ptxas or fatbinary can be given this word without touching a file
 * that its command does not name. */
bool ce_tool_option_is_safe(const char *word);

#endif
