/* Remotes: the kinds of storage that machines share. A new kind is a file that defines a struct
 * ce_remote_kind, and a row in the table in remote.c. */
#ifndef CUDAENV_CACHE_STORAGE_REMOTE_H
#define CUDAENV_CACHE_STORAGE_REMOTE_H

#include "storage.h"

struct ce_remote {
    struct ce_storage *storage;
    const char *name; /* tells it from other remotes, and is never printed */
    bool uses_network;
};

/* Opens the remote at an address as the user wrote it. This sends no request. An address of no
 * known kind is CE_USAGE. */
bool ce_remote_open(const struct ce_context *context, const char *address, struct ce_remote *remote,
                    struct ce_error *err);

/* Returns a text that differs for any two places that an address can lead to, or NULL where that
 * takes no results. It looks at no file, and may hold secrets. */
const char *ce_remote_place_of_results(struct ce_arena *arena, const char *address);

/* What a kind of remote gives to the table in remote.c. */
struct ce_remote_kind {
    const char *example; /* an address, for the hint that names every kind */
    bool uses_network;
    bool keeps_only_entries; /* as its storage does */
    const char *variables;   /* those that decide where an address leads, between spaces, or NULL */
    /* The storage may be unable to list, or a static web server may later serve its objects. It
     * then gets listing files; see listing_file.h. */
    bool keeps_listing_files;
    /* Tells whether the address, which is given in lower case, is of this kind. */
    bool (*accepts)(const char *address);
    /* Checks the address and the settings without sending a request. `name` is the address without
     * its credentials, and must be the same for every way of writing it. */
    bool (*open)(const struct ce_context *context, const char *address, struct ce_storage **storage,
                 const char **name, struct ce_error *err);
};

#endif
