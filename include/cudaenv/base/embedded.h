/* The files of manifests/ and selftest-kernels/, built into the program by scripts/embed. */
#ifndef CUDAENV_BASE_EMBEDDED_H
#define CUDAENV_BASE_EMBEDDED_H

#include "cudaenv/core/memory.h"

struct ce_embedded_file {
    const char *path;
    const unsigned char *text;
};

/* The last item has a NULL path. */
extern const struct ce_embedded_file ce_embedded_files[];

struct ce_table {
    CE_VECTOR(struct ce_strings);
};

/* Returns the rows of a tab-separated file in manifests/. Lines that start with "#" are left out,
 * and a field that is "-" reads as "". */
struct ce_table ce_embedded_table(struct ce_arena *arena, const char *name);

#endif
