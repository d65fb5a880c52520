/* Text files that people write and editors save. */
#ifndef CUDAENV_BASE_USER_FILE_H
#define CUDAENV_BASE_USER_FILE_H

#include "cudaenv/core/memory.h"

/* Gives the file's lines without a BOM or line endings. For UTF-16 and for a merge conflict, it
 * fails with a message that names the cause. */
bool ce_user_file_read(struct ce_arena *arena, const char *path, uint64_t limit,
                       struct ce_strings *lines, struct ce_error *err);
/* Returns the line without its "#" comment and without the white space around the rest. */
const char *ce_user_line_content(struct ce_arena *arena, const char *line);

#endif
