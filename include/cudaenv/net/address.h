/* Where a file is to be had: an http(s) URL or a local path. */
#ifndef CUDAENV_NET_ADDRESS_H
#define CUDAENV_NET_ADDRESS_H

#include "cudaenv/core/memory.h"

/* Takes what a user wrote in `setting`: an http, https or file URL, or a path. The address is
 * an http(s) URL or an absolute path. */
bool ce_address_parse(struct ce_arena *arena, const char *setting, const char *text,
                      const char **address, struct ce_error *err);
bool ce_address_is_remote(const char *address);
/* Goes from a folder to a relative path, resolving "..". A URL keeps its host and its query. */
const char *ce_address_join(struct ce_arena *arena, const char *folder, const char *relative);
struct ce_url {
    const char *scheme; /* with "://" */
    const char *authority;
    const char *path;
    const char *query; /* with "?" */
};

/* The rest take URLs, but for ce_address_show. */
struct ce_url ce_url_split(struct ce_arena *arena, const char *text);
bool ce_address_same_origin(struct ce_arena *arena, const char *a, const char *b);
/* `next`, with the user and password of `first` if they have one origin, and else with none. */
const char *ce_address_redirect(struct ce_arena *arena, const char *first, const char *next);
/* Takes "user:password" out of the address, and returns it decoded. NULL when there is none. */
const char *ce_address_take_login(struct ce_arena *arena, const char **address);
/* The only form fit for output: no user, password, query or conda token. */
const char *ce_address_show(struct ce_arena *arena, const char *address);

#endif
