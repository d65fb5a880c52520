/* The home is the folder that holds all toolkits. cudaenv(5) describes what is in it. */
#ifndef CUDAENV_TOOLKIT_HOME_H
#define CUDAENV_TOOLKIT_HOME_H

#include "cudaenv/base/lock.h"

/* Finds the user's own home, which need not exist yet. */
bool ce_home_find(struct ce_arena *arena, const char **home, struct ce_error *err);
const char *ce_home_path(const struct ce_context *context, const char *name);

/* Returns the homes to read from, in order: the user's own, and then those of
 * CUDAENV_SHARED_HOMES. Only the first is ever written to. */
struct ce_strings ce_homes(const struct ce_context *context);
/* Fails with CE_NOT_FOUND if a shared home is absent or cannot be read. Other functions take such a
 * home to be empty, so a caller that finds nothing uses this to name the cause. */
bool ce_shared_homes_check(const struct ce_context *context, struct ce_error *err);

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

#endif
