/* The machine's GPUs, as the driver reports them. */
#ifndef CUDAENV_SELFTEST_GPU_H
#define CUDAENV_SELFTEST_GPU_H

#include "cudaenv/base/json.h"
#include "cudaenv/toolkit/home/toolkit.h"

struct ce_gpu {
    const char *name;
    unsigned sm; /* Compute capability 9.0 is 90. */
};

struct ce_gpus {
    CE_VECTOR(struct ce_gpu);
    /* This is the newest CUDA that the driver supports. It has no parts without a driver. */
    struct ce_version driver;
    const char *absence; /* This says why there is no GPU, and is NULL when there is one. */
    /* The machine may have GPUs that cannot be seen: the driver does not start, or
     * CUDA_VISIBLE_DEVICES hides them. */
    bool failed, hidden;
};

/* Asks the machine's own driver, even while a toolkit's compat libraries are active. A machine
 * without a driver or a GPU gives an empty list. */
struct ce_gpus ce_gpus_probe(struct ce_arena *arena);
/* The caller owns the result, which another cudaenv can read back. */
json_t *ce_gpus_json(const struct ce_gpus *gpus);

/* Decides when to use a toolkit's forward-compatible driver libraries, which let a newer CUDA run
 * on an older driver. */

bool ce_compat_is_installed(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Tells whether the toolkit has them, the machine's driver is older than the toolkit, and the GPUs
 * start with them. If so, `gpus` gets what they report; it may be NULL. A toolkit without them
 * costs one stat. */
bool ce_compat_applies(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_gpus *gpus);
/* Returns advice to install them, to follow another hint, as ", or on a data-centre GPU run '...'".
 * It is "" where none are on offer that are newer than `driver`, or they are installed and did not
 * help. */
const char *ce_compat_hint(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                           struct ce_version driver);

#endif
