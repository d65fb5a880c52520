/* Versions of glibc whose headers break a toolkit, whichever compiler reads them. */
#ifndef CUDAENV_TOOLKIT_GLIBC_H
#define CUDAENV_TOOLKIT_GLIBC_H

#include "cudaenv/toolkit/toolkit.h"

/* Returns 36 for glibc 2.36, and 0 on a system without glibc. */
unsigned ce_glibc_minor(void);
/* Says why the toolkit cannot compile against this machine's C headers. Returns NULL when it can.
 */
const char *ce_glibc_problem(struct ce_arena *arena, const struct ce_toolkit *toolkit);

#endif
