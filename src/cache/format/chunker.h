/* Content-defined chunking. A rolling hash of the content chooses the cuts, so an insertion changes
 * only the chunks around it. */
#ifndef CUDAENV_CACHE_FORMAT_CHUNKER_H
#define CUDAENV_CACHE_FORMAT_CHUNKER_H

#include "cudaenv/core/memory.h"

#define CE_CHUNK_LEAST (64 * CE_KIB)
#define CE_CHUNK_MOST (256 * CE_KIB)

/* Returns the length of the first chunk. The caller gives at least CE_CHUNK_MOST bytes, or all that
 * are left. */
size_t ce_chunk_length(const unsigned char *bytes, size_t size);

#endif
