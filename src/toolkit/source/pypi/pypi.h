/* The source "pypi": NVIDIA's own wheels. */
#ifndef CUDAENV_TOOLKIT_SOURCE_PYPI_PYPI_H
#define CUDAENV_TOOLKIT_SOURCE_PYPI_PYPI_H

#include "cudaenv/toolkit/source.h"

extern const struct ce_source ce_source_pypi;

#endif
