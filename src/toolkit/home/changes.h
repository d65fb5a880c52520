/* What has happened to a tree since it was made: its user's edits, and power cuts. */
#ifndef CUDAENV_TOOLKIT_HOME_CHANGES_H
#define CUDAENV_TOOLKIT_HOME_CHANGES_H

#include "cudaenv/toolkit/home/toolkit.h"

/* People add files to a toolkit and edit its own. These functions find such files, and save them
 * before a command that was asked to remove or replace them does so. */

/* Gives the files and links below a tree's folder that the user added or edited, as relative paths.
 * Where a listing is lost, its files are among them. */
bool ce_tree_users_files(struct ce_arena *arena, const char *folder, struct ce_strings *paths,
                         struct ce_error *err);
/* Gives each of these files below `root` a second place in a new folder of the home's saved/, and
 * says so. The caller may then remove or replace them. */
bool ce_save_users_files(const struct ce_context *context, const char *root,
                         const struct ce_strings *paths, struct ce_error *err);

/* Tells whether ce_flush_before_publishing can be relied on in this run. */
bool ce_flush_is_certain(void);
/* Records the boot's id in a staged tree, whose CE_RECORD_FOLDER must exist. */
bool ce_tree_mark_unflushed(struct ce_arena *arena, const char *staged, struct ce_error *err);

/* Tells whether the toolkit has lost content. It also looks at the sizes of a tree from this boot,
 * whose disk may have been copied or may have failed before it was written. */
bool ce_toolkit_lost_content(const struct ce_context *context, const struct ce_toolkit *toolkit);

#endif
