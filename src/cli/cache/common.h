/* What the cache commands share. */
#ifndef CUDAENV_CLI_CACHE_COMMON_H
#define CUDAENV_CLI_CACHE_COMMON_H

#include "cli/command.h"

#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/cache/save.h"

extern const struct option key_option, path_option, inputs_option, outside_links_option,
    restore_key_option, clean_option, level_option, read_only_option, remote_option,
    ignore_errors_option;

#define CACHE_COMMON &remote_option, &read_only_option
#define CACHE_OPTIONS(...) OPTIONS(__VA_ARGS__, CACHE_COMMON)

/* The remote's address, or NULL. */
const char *cli_remote(const struct invocation *cli);
/* True, with a notice, for an error that --ignore-errors covers. */
bool cli_ignores_error(struct invocation *cli, const struct ce_error *err);
/* Gives the context a component cache, unless the remote is out of use. */
bool cli_open_component_cache(struct invocation *cli, struct ce_error *err);
/* Opens the cache; main closes it. */
bool cli_cache(struct invocation *cli, struct ce_cache **cache, struct ce_error *err);
/* The expanded template of --key, or of the argument. */
bool cli_key(struct invocation *cli, const char **key, struct ce_error *err);
bool cli_expand(struct invocation *cli, const char *pattern, const char **key,
                struct ce_error *err);

bool cli_save_request(const struct invocation *cli, const char *key,
                      struct ce_save_request *request, struct ce_error *err);
bool cli_restore_request(struct invocation *cli, const char *key,
                         struct ce_restore_request *request, struct ce_error *err);
/* Both end with a line on stderr. */
bool cli_save(struct invocation *cli, const struct ce_save_request *request, struct ce_error *err);
bool cli_restore(struct invocation *cli, const struct ce_restore_request *request,
                 struct ce_restore_result *restored, struct ce_error *err);
/* Prints cache-hit and cache-matched-key, and appends them to $GITHUB_OUTPUT. */
bool cli_publish_outcome(struct invocation *cli, const char *key,
                         const struct ce_restore_result *restored, struct ce_error *err);

json_t *entry_json(const struct ce_entry_info *entry);
/* As "2026-01-31 14:05", in UTC. */
const char *show_time(struct ce_arena *arena, int64_t time);

#endif
