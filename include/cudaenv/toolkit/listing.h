/* The files of a component or a toolkit as they should be. Folders are implied. */
#ifndef CUDAENV_TOOLKIT_LISTING_H
#define CUDAENV_TOOLKIT_LISTING_H

#include "cudaenv/base/sha256.h"

struct ce_listed {
    const char *path;
    const char *target; /* of a symbolic link, which has none of the fields below; else NULL */
    bool executable;
    uint64_t size;
    int64_t modified; /* whole seconds, which every file system keeps */
    struct ce_digest sha256;
    const char *store_key; /* in a toolkit's listing, the stored component that has it */
};

struct ce_listing {
    CE_VECTOR(struct ce_listed);
};

/* Whether a path can stand in a listing: plain, without control characters, and not our own. */
bool ce_listing_accepts(const char *path);
bool ce_listing_write(const struct ce_listing *listing, const char *path, struct ce_error *err);
/* Appends. Damage is CE_INTEGRITY, and a format of a later cudaenv CE_UNSUPPORTED. */
bool ce_listing_read(struct ce_arena *arena, const char *path, struct ce_listing *listing,
                     struct ce_error *err);

enum ce_check {
    CE_CHECK_METADATA, /* size and time: enough to see an edit */
    CE_CHECK_CONTENT,  /* every byte */
};

/* What is wrong with the file below `root`, in a word or two; NULL when nothing is. */
const char *ce_listed_problem(const struct ce_listed *file, const char *root, enum ce_check check);

#endif
