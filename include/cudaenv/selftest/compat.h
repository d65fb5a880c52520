/* Decides when to use a toolkit's forward-compatible driver libraries, which let a newer CUDA run
 * on an older driver. */
#ifndef CUDAENV_SELFTEST_COMPAT_H
#define CUDAENV_SELFTEST_COMPAT_H

#include "cudaenv/selftest/gpu.h"
#include "cudaenv/toolkit/toolkit.h"

bool ce_compat_is_installed(struct ce_arena *arena, const struct ce_toolkit *toolkit);
/* Tells whether the toolkit has them, the machine's driver is older than the toolkit, and the GPUs
 * start with them. If so, `gpus` gets what they report; it may be NULL. A toolkit without them
 * costs one stat. */
bool ce_compat_applies(struct ce_arena *arena, const struct ce_toolkit *toolkit,
                       struct ce_gpus *gpus);
/* Returns advice to install them, to follow another hint, as ", or on a data-centre GPU run '...'".
 * It is "" where they do not exist for the toolkit, or are installed and did not help. */
const char *ce_compat_hint(struct ce_arena *arena, const struct ce_toolkit *toolkit);

#endif
