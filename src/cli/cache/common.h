/* What the cache commands share. */
#ifndef CUDAENV_CLI_CACHE_COMMON_H
#define CUDAENV_CLI_CACHE_COMMON_H

#include "cli/command.h"

#include "cudaenv/cache/cache.h"
#include "cudaenv/cache/gc.h"
#include "cudaenv/cache/restore.h"
#include "cudaenv/cache/save.h"

extern const struct option key_option, read_only_option, remote_option, ignore_errors_option;

#define CACHE_COMMON &remote_option, &read_only_option
#define CACHE_OPTIONS(...) OPTIONS(__VA_ARGS__, CACHE_COMMON)

/* Returns the address of the remote that --remote or the environment names, or NULL. */
const char *cli_remote(const struct invocation *cli);
/* Returns true, having given a notice, for an error that --ignore-errors covers. */
bool cli_ignores_error(struct invocation *cli, const struct ce_error *err);
/* Gives the context a component cache on the remote, unless --offline puts that out of use. */
bool cli_open_component_cache(struct invocation *cli, struct ce_error *err);
/* Opens the cache at the first call. main closes it. */
bool cli_cache(struct invocation *cli, struct ce_cache **cache, struct ce_error *err);
/* Expands the template of --key, or of the command's argument. */
bool cli_key(struct invocation *cli, const char **key, struct ce_error *err);

json_t *entry_json(const struct ce_entry_info *entry);
/* Returns a time such as "2026-01-31 14:05", in UTC. */
const char *show_time(struct ce_arena *arena, int64_t time);

#endif
