/* The source "conda": conda-forge's packages of NVIDIA's binaries. */
#ifndef CUDAENV_TOOLKIT_SOURCE_CONDA_CONDA_H
#define CUDAENV_TOOLKIT_SOURCE_CONDA_CONDA_H

#include "cudaenv/toolkit/source.h"

extern const struct ce_source ce_source_conda;

/* Has the machine's conda client download the archives into `scratch`, and sets their addresses. */
bool ce_conda_client_download(const struct ce_context *context, struct ce_archives *archives,
                              const char *scratch, struct ce_error *err);
bool ce_conda_unpack(struct ce_unpacker *unpacker, struct ce_error *err);

#endif
