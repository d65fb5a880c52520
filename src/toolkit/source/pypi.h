/* The source "pypi": NVIDIA's own wheels. */
#ifndef CUDAENV_TOOLKIT_SOURCE_PYPI_H
#define CUDAENV_TOOLKIT_SOURCE_PYPI_H

#include "cudaenv/core/memory.h"

/* Returns the link to `file` in a project's page of a simple index (PEP 503), or NULL. */
const char *ce_index_page_link(struct ce_arena *arena, const char *page, const char *file);

#endif
