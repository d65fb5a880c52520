/* The files through which a step of GitHub Actions talks to the runner. */
#ifndef CUDAENV_BASE_GITHUB_STEP_H
#define CUDAENV_BASE_GITHUB_STEP_H

#include "cudaenv/core/memory.h"

/* Adds one assignment in the grammar of $GITHUB_ENV and $GITHUB_OUTPUT. The value may hold any
 * text, line breaks included. */
void ce_github_assign(struct ce_buf *text, const char *name, const char *value);
/* Appends to the file that `variable` names, and fails with CE_NOT_FOUND when it is unset. */
bool ce_github_append(const char *variable, const struct ce_buf *text, struct ce_error *err);

#endif
