/* The home's projects/ folder notes which lock file each locked tree was installed for, so that gc
 * can tell when a tree has no project left. */
#ifndef CUDAENV_TOOLKIT_INSTALL_PROJECTS_H
#define CUDAENV_TOOLKIT_INSTALL_PROJECTS_H

#include "cudaenv/toolkit/toolkit.h"

/* Notes that the lock file uses this tree, in place of the one that it used for the same platform
 * before. The caller holds the home's session. */
bool ce_project_register(const struct ce_context *context, const char *lock_path,
                         const struct ce_toolkit *toolkit, struct ce_error *err);
/* Gives the folders of the trees whose lock files still exist, and the paths of the notes whose
 * lock files have gone. */
bool ce_projects_read(const struct ce_context *context, struct ce_strings *trees,
                      struct ce_strings *stale_notes, struct ce_error *err);

#endif
