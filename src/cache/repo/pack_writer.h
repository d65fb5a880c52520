/* Gathers frames from any thread into packs, and stores each pack when it is full. */
#ifndef CUDAENV_CACHE_REPO_PACK_WRITER_H
#define CUDAENV_CACHE_REPO_PACK_WRITER_H

#include "packs.h"

struct ce_pack_writer;

struct ce_pack_writer *ce_pack_writer_new(struct ce_cache *cache);
/* Sets the frame's pack and offset. The pack has its name and size only after the flush, which may
 * also be the first to report that storing it has failed. */
bool ce_pack_writer_add(struct ce_pack_writer *writer, struct ce_frame *frame, const void *bytes,
                        struct ce_error *err);
/* Stores the last pack, and gives all the packs that this writer has stored. */
bool ce_pack_writer_flush(struct ce_pack_writer *writer, struct ce_packs *packs,
                          struct ce_error *err);
/* Waits for the packs that are on their way, and drops one that is not. Takes NULL. */
void ce_pack_writer_free(struct ce_pack_writer *writer);

#endif
