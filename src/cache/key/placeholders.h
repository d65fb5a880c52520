/* The placeholders that read the disk. Each sets the value of `part` from its argument. */
#ifndef CUDAENV_CACHE_KEY_PLACEHOLDERS_H
#define CUDAENV_CACHE_KEY_PLACEHOLDERS_H

#include "cudaenv/base/context.h"
#include "cudaenv/cache/key_part.h"

/* {hash:GLOBS} is what GitHub's hashFiles() gives. This also lists the files in `part`. */
bool ce_placeholder_hash(const struct ce_context *context, const char *globs,
                         struct ce_key_part *part, struct ce_error *err);
/* {git:FOLDER} is the commit that is checked out there. */
bool ce_placeholder_git(const struct ce_context *context, const char *folder,
                        struct ce_key_part *part, struct ce_error *err);

#endif
