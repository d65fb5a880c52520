/* The key, the paths and the build environment that a cache command's options name. */
#ifndef CUDAENV_CLI_CACHE_JOB_H
#define CUDAENV_CLI_CACHE_JOB_H

#include "cli/command.h"
#include "cudaenv/cache/key.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/cache/save.h"
#include "cudaenv/toolkit/home/toolkit.h"

extern const struct option key_option, path_option, inputs_option, match_paths_option,
    relative_to_option, outside_links_option, restore_key_option, clean_option, level_option,
    replace_option;

#define CACHE_OPTIONS(...) OPTIONS(__VA_ARGS__, CACHE_COMMON)
/* The options of every command that takes paths. */
#define PATH_OPTIONS &path_option, &inputs_option, &match_paths_option, &relative_to_option

struct cache_job {
    struct invocation *cli;
    const char *template;
    struct ce_key key;
    struct ce_cache_paths where;
    /* Each of these is NULL, or says what is untrue about the key. */
    const char *uncacheable; /* It cannot stand for any result, so nothing is restored or saved. */
    const char *unsavable;   /* A build in this environment may not be what it stands for. */

    /* The rest is private, and is filled in when it is first needed. */
    struct ce_toolkit toolkit;
    struct ce_strings environment;
};

/* Reads the options, and expands the template of --key or of the command's argument. */
bool cli_job(struct invocation *cli, struct cache_job *job, struct ce_error *err);
/* The same for a command that needs only the key's text. */
bool cli_key(struct invocation *cli, const char **key, struct ce_error *err);
/* Gives the environment in which the job's build runs. Where the key has {cuda}, that toolkit is
 * active in it. */
bool cli_job_environment(struct cache_job *job, struct ce_strings *environment,
                         struct ce_error *err);

/* Fails with CE_USAGE when no --path was given. */
bool cli_needs_paths(const struct cache_job *job, struct ce_error *err);
bool cli_save_request(const struct cache_job *job, struct ce_save_request *request,
                      struct ce_error *err);
bool cli_restore_request(struct cache_job *job, struct ce_restore_request *request,
                         struct ce_error *err);

#endif
