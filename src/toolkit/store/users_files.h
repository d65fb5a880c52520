/* People add files to a toolkit and edit its own. These functions find such files, and save them
 * before a command that was asked to remove or replace them does so. */
#ifndef CUDAENV_TOOLKIT_STORE_USERS_FILES_H
#define CUDAENV_TOOLKIT_STORE_USERS_FILES_H

#include "cudaenv/base/context.h"

/* Gives the files and links below a tree's folder that the user added or edited, as relative paths.
 * Where a listing is lost, its files are among them. */
bool ce_tree_users_files(struct ce_arena *arena, const char *folder, struct ce_strings *paths,
                         struct ce_error *err);
/* Gives each of these files below `root` a second place in a new folder of the home's saved/, and
 * says so. The caller may then remove or replace them. */
bool ce_save_users_files(const struct ce_context *context, const char *root,
                         const struct ce_strings *paths, struct ce_error *err);

#endif
