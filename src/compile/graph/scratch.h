/* The temporary folder of one compile. It stays locked while its process lives, so that a later
 * compile can tell the folder of a killed one, and remove it. */
#ifndef CUDAENV_COMPILE_GRAPH_SCRATCH_H
#define CUDAENV_COMPILE_GRAPH_SCRATCH_H

#include "cudaenv/os/os.h"

struct ce_scratch {
    const char *path;
    struct ce_file lock;
};

/* Also removes the folders that killed compiles have left. Call ce_scratch_remove after a failure
 * too. */
bool ce_scratch_make(struct ce_arena *arena, struct ce_scratch *scratch, struct ce_error *err);
void ce_scratch_remove(struct ce_scratch *scratch);

#endif
