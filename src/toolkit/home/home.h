/* The names in a home, who owns what has them, and the session in which they change. */
#ifndef CUDAENV_TOOLKIT_HOME_HOME_PRIVATE_H
#define CUDAENV_TOOLKIT_HOME_HOME_PRIVATE_H

#include "cudaenv/base/files.h"
#include "cudaenv/toolkit/home/home.h"

/* The folder in a toolkit that holds its record and its listings. */
#define CE_RECORD_FOLDER ".cudaenv"
#define CE_RECORD_FILE CE_RECORD_FOLDER "/toolkit.json"
/* The two names in the folder of a stored archive. */
#define CE_STORE_FILES "files"
#define CE_STORE_LISTING "listing"

const char *ce_home_path(const struct ce_context *context, const char *name);

/* Returns the homes to read from, in order: the user's own, and then those of
 * CUDAENV_SHARED_HOMES. Only the first is ever written to. */
struct ce_strings ce_homes(const struct ce_context *context);

/* A session is the right to change the user's own home. Readers need none, because changes are
 * published by renames. */
struct ce_home_session {
    struct ce_lock lock;
    const char *staging; /* This is a private folder in the home. */
    unsigned names_used;
    /* These files are touched last, once the session has removed all that it will. See store.h. */
    struct ce_strings stamps;
};

/* Waits for other writers, and clears up after any that were killed. */
bool ce_home_begin(const struct ce_context *context, struct ce_home_session *session,
                   struct ce_error *err);
/* The same for a session that will only call ce_home_retire. It succeeds on a full disk. */
bool ce_home_begin_removal(const struct ce_context *context, struct ce_home_session *session,
                           struct ce_error *err);
/* Removes the staging folder. The session may be zeroed, or one that failed to begin. */
void ce_home_end(struct ce_home_session *session);
/* Returns an unused name in the staging folder. Only one thread may call it at a time. */
const char *ce_home_stage(const struct ce_context *context, struct ce_home_session *session);

/* Takes a file or a tree out of use, and deletes it by the end of the session. */
bool ce_home_retire(const struct ce_context *context, struct ce_home_session *session,
                    const char *path, struct ce_error *err);
/* Moves a staged tree to `target`, in place of any tree that cudaenv made there. */
bool ce_home_publish(const struct ce_context *context, struct ce_home_session *session,
                     const char *staged, const char *target, struct ce_error *err);
/* Tells whether the file system would let ce_home_publish swap the folder for another. It would not
 * for a folder on another mount, or in a lower layer of overlayfs, as in a container's image. */
bool ce_home_can_swap(const struct ce_context *context, struct ce_home_session *session,
                      const char *folder);

/* A home may be any folder, with the user's files under any names. Nothing in it is removed or
 * replaced unless these functions show that cudaenv made it. */

/* A lock file's tree is named by the release, this mark and the start of its digest. */
#define CE_LOCKED_MARK "-lock-"
/* This folder has the store's stamps, under the names of their archives' folders. */
#define CE_STAMPS_FOLDER "checked"

/* Tells whether a path below the home has a form that cudaenv gives, and what is there looks as
 * cudaenv leaves it. */
bool ce_home_owns(struct ce_arena *arena, const char *home, const char *relative);
/* Gives the paths of all that cudaenv made in one folder of the user's own home. */
bool ce_home_list_own(const struct ce_context *context, const char *folder,
                      struct ce_strings *paths, struct ce_error *err);
/* Fails if the user has files at this place in their own home. */
bool ce_home_may_replace(const struct ce_context *context, const char *path, struct ce_error *err);

#endif
