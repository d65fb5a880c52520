/* Text files that people write and editors save. */
#ifndef CUDAENV_BASE_USER_FILE_H
#define CUDAENV_BASE_USER_FILE_H

#include "cudaenv/core/memory.h"

/* Gives the lines without a BOM or line endings. Names the cause for UTF-16 and for a merge
 * conflict. */
bool ce_user_file_read(struct ce_arena *arena, const char *path, uint64_t limit,
                       struct ce_strings *lines, struct ce_error *err);
/* The line without its "#" comment and the space around the rest. */
const char *ce_user_line_content(struct ce_arena *arena, const char *line);

#endif
