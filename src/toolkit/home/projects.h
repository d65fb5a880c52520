/* The home's projects/ folder notes who outside the home uses something in it, so that gc can tell
 * what has no user left. A lock file uses a tree, and a copy made by --prefix may use a compiler.
 */
#ifndef CUDAENV_TOOLKIT_HOME_PROJECTS_H
#define CUDAENV_TOOLKIT_HOME_PROJECTS_H

#include "cudaenv/toolkit/home/toolkit.h"

/* Notes that the lock file uses this tree, in place of the one that it used for the same platform
 * before. It writes nothing if that is known, or if the tree is not a lock's in the user's home. */
bool ce_project_note_use(const struct ce_context *context, const char *lock_path,
                         const struct ce_toolkit *toolkit, struct ce_error *err);
/* Notes a toolkit that is a copy made by --prefix, if the home has compilers and can be written to.
 */
void ce_prefix_note_use(const struct ce_context *context, const struct ce_toolkit *toolkit);

struct ce_projects {
    struct ce_strings trees; /* A lock file uses each of these folders. */
    struct ce_strings prefixes;
    struct ce_strings stale_notes;
};

/* Finds out what is still in use. The lock file of the working directory counts too, and so does a
 * project or a prefix of which one folder was renamed. */
bool ce_projects_read(const struct ce_context *context, struct ce_projects *projects,
                      struct ce_error *err);

#endif
