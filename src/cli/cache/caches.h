/* What the cache commands share. */
#ifndef CUDAENV_CLI_CACHE_CACHES_H
#define CUDAENV_CLI_CACHE_CACHES_H

#include "../command.h"

#include "cudaenv/cache.h"

extern const struct option key_option, path_option, inputs_option, outside_links_option,
    restore_key_option, clean_option, level_option, read_only_option, remote_option,
    ignore_errors_option;

#define CACHE_COMMON &remote_option, &read_only_option
#define CACHE_OPTIONS(...) OPTIONS(__VA_ARGS__, CACHE_COMMON)

/* The remote's address, or NULL. */
const char *call_remote(const struct call *call);
/* True, with a notice, for an error that --ignore-errors covers. */
bool call_forgives(struct call *call, const struct ce_error *err);
/* Gives the context a shelf, unless the remote is out of use. */
bool call_open_shelf(struct call *call, struct ce_error *err);
/* Opens the cache; main closes it. */
bool call_cache(struct call *call, struct ce_cache **cache, struct ce_error *err);
/* The expanded template of --key, or of the argument. */
bool call_key(struct call *call, const char **key, struct ce_error *err);
bool call_expand(struct call *call, const char *pattern, const char **key, struct ce_error *err);

bool call_save_request(const struct call *call, const char *key, struct ce_save_request *request,
                       struct ce_error *err);
bool call_restore_request(struct call *call, const char *key, struct ce_restore_request *request,
                          struct ce_error *err);
/* Both end with a line on stderr. */
bool call_save(struct call *call, const struct ce_save_request *request, struct ce_error *err);
bool call_restore(struct call *call, const struct ce_restore_request *request,
                  struct ce_restored *restored, struct ce_error *err);
/* Prints cache-hit and cache-matched-key, and appends them to $GITHUB_OUTPUT. */
bool call_publish_outcome(struct call *call, const char *key, const struct ce_restored *restored,
                          struct ce_error *err);

json_t *entry_json(const struct ce_entry_info *entry);
/* As "2026-01-31 14:05", in UTC. */
const char *show_time(struct ce_arena *arena, int64_t time);

#endif
