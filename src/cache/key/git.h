/* What git knows about the folder of a {git:DIR}. */
#ifndef CUDAENV_CACHE_KEY_GIT_H
#define CUDAENV_CACHE_KEY_GIT_H

#include "placeholders.h"

/* {git:FOLDER} is the commit that is checked out there, or the one that is recorded for a submodule
 * which has not been fetched. Where files differ from it, "-" and their digest follow, and `part`
 * lists them. */
bool ce_placeholder_git(const struct ce_reading *reading, const char *folder,
                        struct ce_key_part *part, struct ce_error *err);
/* Returns the absolute paths of the files that git tracks in an absolute folder, and in its
 * submodules. Where git cannot tell, there are none. */
struct ce_strings ce_git_tracked(struct ce_arena *arena, const char *folder);
/* Returns those files for every {git:DIR} of a key. */
struct ce_strings ce_parts_tracked(struct ce_arena *arena, const struct ce_key_parts *parts);

#endif
