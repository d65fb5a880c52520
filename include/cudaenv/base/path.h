/* Paths as text, with "/" between names. Nothing here touches the disk. */
#ifndef CUDAENV_BASE_PATH_H
#define CUDAENV_BASE_PATH_H

#include "cudaenv/core/memory.h"

/* Puts one "/" between the two. If either is empty, the result is the other. */
char *ce_path_join(struct ce_arena *arena, const char *folder, const char *name);
/* Returns the last name in the path. */
const char *ce_path_name(const char *path);
/* Returns "" for a path of one name. A root is its own parent. */
char *ce_path_parent(struct ce_arena *arena, const char *path);
/* Drops "." and doubled or trailing "/", and resolves "..". A relative path keeps its leading "..",
 * and the current folder becomes "". */
char *ce_path_clean(struct ce_arena *arena, const char *path);
/* Returns the part of `path` below `folder`. That is "" for the folder itself, and NULL when the
 * path is not inside it. */
const char *ce_path_inside(const char *path, const char *folder);
/* Returns the relative path from `folder` to `path`. Both must be clean and start at the same
 * place. */
char *ce_path_relative(struct ce_arena *arena, const char *folder, const char *path);
/* Returns whether the path is relative and has no name that is empty, "." or "..". Such a path
 * cannot leave the folder that it is joined to. */
bool ce_path_is_plain(const char *path);

#endif
