/* What a kind of remote gives to the table in remote.c. */
#ifndef CUDAENV_CACHE_STORAGE_REMOTE_KIND_H
#define CUDAENV_CACHE_STORAGE_REMOTE_KIND_H

#include "storage.h"

struct ce_remote_kind {
    const char *example; /* an address, for the hint that names every kind */
    bool uses_network;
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
