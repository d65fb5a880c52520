/* Listings, and the store, whose folders each have one. */
#ifndef CUDAENV_TOOLKIT_HOME_STORE_PRIVATE_H
#define CUDAENV_TOOLKIT_HOME_STORE_PRIVATE_H

#include "cudaenv/toolkit/home/store.h"
#include "home.h"

/* A listing states the files of a component or a toolkit as they should be. It has no lines for
 * folders, which the paths imply. cudaenv(5) describes the format. */

struct ce_listed {
    const char *path;
    /* This is set only for a symbolic link, which has none of the members below. */
    const char *target;
    bool executable;
    uint64_t size;
    int64_t modified; /* It is in whole seconds, which every file system keeps. */
    struct ce_digest sha256;
};

struct ce_listing {
    CE_VECTOR(struct ce_listed);
};

/* Tells whether a listing can hold the path. It must be relative and plain, have no control
 * character or backslash, and lie outside CE_RECORD_FOLDER. */
bool ce_listing_accepts(const char *path);
/* Creates the file, whose name must be new. */
bool ce_listing_write(const struct ce_listing *listing, const char *path, struct ce_error *err);
/* Appends the listed files to `listing`. A damaged file is CE_INTEGRITY, and one from a later
 * cudaenv is CE_UNSUPPORTED. */
bool ce_listing_read(struct ce_arena *arena, const char *path, struct ce_listing *listing,
                     struct ce_error *err);

/* Returns what is wrong with the file below `root` in a word or two, or NULL if nothing is. */
const char *ce_listed_problem(const struct ce_listed *file, const char *root, enum ce_check check);

/* Tells whether the file is as a power cut leaves one that was not flushed: it is empty, or has the
 * listed time and other content. An edit gives a file a new time. */
bool ce_listed_was_lost(const struct ce_listed *file, const char *root, enum ce_check check);

/* Returns the name of the archive's folder. It also says which of the files are kept. */
const char *ce_store_key(struct ce_arena *arena, const struct ce_archive *archive);
/* Returns that folder in the user's own home. */
const char *ce_store_path(const struct ce_context *context, const char *key);
/* Tells whether the archive's `subset` and `without_static` keep the file at this path of the
 * standard layout. */
bool ce_store_keeps(const struct ce_archive *archive, const char *path);

/* Returns the folder that has the archive's files, or NULL. It may be in a shared home, and it may
 * hold more of the archive than ce_store_keeps asks for. */
const char *ce_store_find(const struct ce_context *context, const struct ce_archive *archive);

/* Checks any folder that has the store's two names, by sizes and times. */
bool ce_store_folder_is_sound(const char *folder);
/* Stamps archives that this session has written or checked. The stamps also cover the links that it
 * makes and removes until it ends. */
void ce_store_stamp(const struct ce_context *context, struct ce_home_session *session,
                    const struct ce_archives *archives, bool flushed);
/* Keeps the stamps of unchanged archives valid through the removal of a tree, which
 * changes the inodes of linked files. */
void ce_store_keep_stamps(const struct ce_context *context, struct ce_home_session *session,
                          const struct ce_archives *archives);

/* Removes from `archives` the components that their installer turned out not to have. */
void ce_store_drop_empty(const struct ce_context *context, struct ce_archives *archives);

#endif
