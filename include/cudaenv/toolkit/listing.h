/* A listing states the files of a component or a toolkit as they should be. It has no entries for
 * folders, which the paths imply. cudaenv(5) describes the format. */
#ifndef CUDAENV_TOOLKIT_LISTING_H
#define CUDAENV_TOOLKIT_LISTING_H

#include "cudaenv/base/crypto.h"

/* The folder in a toolkit that holds its record and its listings. */
#define CE_RECORD_FOLDER ".cudaenv"
#define CE_RECORD_FILE CE_RECORD_FOLDER "/toolkit.json"
/* The two names in the folder of a stored archive. */
#define CE_STORE_FILES "files"
#define CE_STORE_LISTING "listing"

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
/* Appends the file's entries to `listing`. A damaged file is CE_INTEGRITY, and one from a later
 * cudaenv is CE_UNSUPPORTED. */
bool ce_listing_read(struct ce_arena *arena, const char *path, struct ce_listing *listing,
                     struct ce_error *err);

enum ce_check {
    /* A file with the listed size and time passes unread, which is enough to notice an edit. */
    CE_CHECK_METADATA,
    CE_CHECK_CONTENT,
};

/* Returns what is wrong with the file below `root` in a word or two, or NULL if nothing is. */
const char *ce_listed_problem(const struct ce_listed *file, const char *root, enum ce_check check);
/* The same, where the file is read only if its inode has changed after the time `checked`. */
const char *ce_listed_problem_since(const struct ce_listed *file, const char *root,
                                    int64_t checked);
/* Tells whether the file is as a power cut leaves one that was not flushed: it is empty, or has the
 * listed time and other content. An edit gives a file a new time. */
bool ce_listed_was_lost(const struct ce_listed *file, const char *root, enum ce_check check);

#endif
