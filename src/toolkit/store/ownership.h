/* A home may be any folder, with the user's files under any names. Nothing in it is removed or
 * replaced unless these functions show that cudaenv made it. */
#ifndef CUDAENV_TOOLKIT_STORE_OWNERSHIP_H
#define CUDAENV_TOOLKIT_STORE_OWNERSHIP_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/listing.h"

/* A lock file's tree is named by the release, this mark and the start of its digest. */
#define CE_LOCKED_MARK "-lock-"
/* This folder has the store's stamps, under the names of their archives' folders. */
#define CE_STAMPS_FOLDER "checked"
/* A session's folder in staging/ has a name that starts like this. */
#define CE_SESSION_PREFIX "cudaenv-session-"

/* Tells whether this path, relative to a home, has one of the forms that cudaenv gives. */
bool ce_home_gives_name(const char *path);
/* Tells whether the path has such a form, and what is there looks as cudaenv leaves it. */
bool ce_home_owns(struct ce_arena *arena, const char *home, const char *relative);
/* Gives the paths of all that cudaenv made in one folder of the user's own home. */
bool ce_home_list_own(const struct ce_context *context, const char *folder,
                      struct ce_strings *paths, struct ce_error *err);
/* Fails if the user has files at this place in their own home. */
bool ce_home_may_replace(const struct ce_context *context, const char *path, struct ce_error *err);

#endif
