/* The folder that holds all toolkits. cudaenv(5) describes what is in it. */
#ifndef CUDAENV_TOOLKIT_HOME_H
#define CUDAENV_TOOLKIT_HOME_H

#include "cudaenv/base/lock.h"

bool ce_home_find(struct ce_arena *arena, const char **home, struct ce_error *err);
const char *ce_home_path(const struct ce_context *context, const char *name);

/* The right to change toolkits and the store. Readers need none: all is published by renames. */
struct ce_home_session {
    struct ce_lock lock;
    struct ce_strings restored_keys; /* the keys of what came from the shelf */
    const char *staging;             /* a private folder on the home's volume */
    unsigned names_used;
};

/* Waits for other writers, and clears up after any that were killed. */
bool ce_home_begin(const struct ce_context *context, struct ce_home_session *session,
                   struct ce_error *err);
/* Removes the staging folder. Takes a zeroed or failed session too. */
void ce_home_end(struct ce_home_session *session);
/* An unused name in the staging folder. Not for use from several threads. */
const char *ce_home_stage(const struct ce_context *context, struct ce_home_session *session);
/* Takes a file or tree out of use with one rename; it is deleted when the session ends. */
bool ce_home_retire(const struct ce_context *context, struct ce_home_session *session,
                    const char *path, struct ce_error *err);
/* Moves a staged tree to `target`, in place of any tree there. */
bool ce_home_publish(const struct ce_context *context, struct ce_home_session *session,
                     const char *staged, const char *target, struct ce_error *err);

#endif
