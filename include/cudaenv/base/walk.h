/* The tree walker. Every piece of code that descends into folders goes through it. */
#ifndef CUDAENV_BASE_WALK_H
#define CUDAENV_BASE_WALK_H

#include "cudaenv/os/os.h"

/* A folder whose names are to be visited. */
struct ce_walk_folder {
    const char *path; /* It must stay valid until the walk ends. */
    void *data;       /* The visitor gets it back as `parent` with each name in the folder. */
    bool optional;    /* If listing it is denied, it counts as empty. */
};

/* One name that the walk has found. `path` is valid only during the visit. */
struct ce_visit {
    const char *path;
    struct ce_stat stat; /* It describes a link itself, and is CE_ABSENT if the name has gone. */
    void *parent;
    size_t index;    /* The name's position in its folder, in byte order. */
    size_t siblings; /* The number of names in that folder. */
    unsigned depth;  /* It is 1 for a name directly in a root. */

    /* To have this name listed as a folder, the visitor sets `enter.path`. */
    struct ce_walk_folder enter;
};

typedef bool ce_walk_visitor(void *user, struct ce_visit *visit, struct ce_error *err);

/* Visits the names below `roots`, one level after the other, so a folder is visited before
 * anything in it. The names of one folder are visited in order by one thread, while up to `threads`
 * folders are listed at once. A folder that does not exist counts as empty. With more than one
 * thread, an interrupt ends the walk; with one it does not, so that clean-up can still run. */
bool ce_walk_folders(const struct ce_walk_folder *roots, size_t count, unsigned threads,
                     ce_walk_visitor *visitor, void *user, struct ce_error *err);

#endif
