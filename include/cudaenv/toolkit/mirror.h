/* Filling a folder with archives, so that CUDAENV_MIRROR can name it where there is no network. */
#ifndef CUDAENV_TOOLKIT_MIRROR_H
#define CUDAENV_TOOLKIT_MIRROR_H

#include "cudaenv/toolkit/toolkit.h"

struct ce_mirror_result {
    size_t files;   /* the archives of the toolkit */
    uint64_t size;  /* of all of them */
    uint64_t added; /* the size of those that were missing or damaged */
};

/* Adds what it takes to install a planned toolkit to `folder`, which is an absolute path. With
 * `with_gcc`, that includes the gcc of "--host-compiler install".
 *
 * Files that are there are checked and kept. A file appears only once it is whole and checked, and
 * the toolkit enters the mirror's index last. After a failure, the same call resumes. */
bool ce_mirror_add(const struct ce_context *context, const char *folder,
                   const struct ce_toolkit *toolkit, bool with_gcc, struct ce_mirror_result *result,
                   struct ce_error *err);

#endif
