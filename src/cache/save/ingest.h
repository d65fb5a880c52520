/* Turns the files of a tree into extents, and stores the chunks that the cache lacks. */
#ifndef CUDAENV_CACHE_SAVE_INGEST_H
#define CUDAENV_CACHE_SAVE_INGEST_H

#include "cache/tree/stat_cache.h"
#include "chunk_writer.h"

/* A file is not read if the stat cache knows its chunks and the writer has them. One that changes
 * while it is read is read again, and fails the call if it keeps changing. Each file is added to
 * the stat cache, and what was read to `bytes_read`. */
bool ce_ingest(struct ce_cache *cache, struct ce_chunk_writer *writer, struct ce_tree *tree,
               struct ce_stat_cache *stat_cache, uint64_t *bytes_read, struct ce_error *err);

#endif
