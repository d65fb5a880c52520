/* Downloads, hashes, decompresses and writes archives at the same time, largest first. */
#ifndef CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_PIPELINE_H
#define CUDAENV_TOOLKIT_INSTALL_DOWNLOAD_PIPELINE_H

#include "cudaenv/toolkit/home.h"
#include "cudaenv/toolkit/source.h"

/* Puts each located archive into the store, in place of what is there, once its digest matches. */
bool ce_pipeline_run(const struct ce_context *context, struct ce_home_session *session,
                     const struct ce_release_contents *contents, struct ce_error *err);

#endif
