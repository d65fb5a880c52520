/* Finds out whether the compile cache is on, and what would get round it. */
#ifndef CUDAENV_DOCTOR_COMPILE_CACHE_H
#define CUDAENV_DOCTOR_COMPILE_CACHE_H

#include "cudaenv/doctor/doctor.h"

/* Looks at this process's environment, the local cache, and the build folders in the working
 * folder. It writes nothing and starts no program. `remote` may be NULL. */
void ce_examine_compile_cache(const struct ce_context *context, const char *remote,
                              struct ce_findings *findings);

#endif
