/* Finding out which CUDA a PyTorch was built with. */
#ifndef CUDAENV_TOOLKIT_TORCH_H
#define CUDAENV_TOOLKIT_TORCH_H

#include "cudaenv/base/context.h"
#include "cudaenv/toolkit/version.h"

/* ATen's CUDA headers include the headers of these libraries. */
#define CE_TORCH_HEADERS "cublas curand cusolver cusparse"

struct ce_torch {
    const char *version;
    struct ce_version cuda; /* PyTorch states the major and the minor number. */
};

/* `python` is an interpreter, the folder of an environment, or NULL for the one on PATH. It is run
 * to find the torch package, which is read but never imported: that takes seconds, and fails where
 * a library is missing. */
bool ce_torch_find(const struct ce_context *context, const char *python, struct ce_torch *torch,
                   struct ce_error *err);

#endif
