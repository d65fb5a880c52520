/* The pipeline downloads, hashes, decompresses and writes several archives at the same time. */
#ifndef CUDAENV_TOOLKIT_INSTALL_PIPELINE_H
#define CUDAENV_TOOLKIT_INSTALL_PIPELINE_H

#include "cudaenv/toolkit/catalog/archive.h"
#include "toolkit/home/home.h"

/* Puts each archive of `contents` into the store once its digest matches, in place of what is
 * there. The archives must be located, and all from the source of `contents`; this sorts them,
 * largest first. Those that were finished before a failure are stored too. */
bool ce_pipeline_run(const struct ce_context *context, struct ce_home_session *session,
                     const struct ce_release_contents *contents, struct ce_error *err);

#endif
