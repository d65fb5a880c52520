/* Paths as text, with "/" between names. Nothing here touches the disk. */
#ifndef CUDAENV_BASE_PATH_H
#define CUDAENV_BASE_PATH_H

#include "cudaenv/core/memory.h"

char *ce_path_join(struct ce_arena *arena, const char *folder, const char *name);
const char *ce_path_name(const char *path);
/* "" for a bare name; "/" is its own parent. */
char *ce_path_parent(struct ce_arena *arena, const char *path);
/* Drops "." and doubled or trailing "/", and resolves ".."; a relative path keeps leading "..".
 * The current folder is "". */
char *ce_path_clean(struct ce_arena *arena, const char *path);
/* The part of `path` below `folder`: "" for the folder itself, NULL when it is not inside. */
const char *ce_path_inside(const char *path, const char *folder);
/* The way from `folder` to `path`. Both are clean and start at the same place. */
char *ce_path_relative(struct ce_arena *arena, const char *folder, const char *path);
/* True for one or more names, none of them empty, "." or "..". */
bool ce_path_is_plain(const char *path);

#endif
