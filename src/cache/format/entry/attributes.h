/* How the labels and the attributes of an entry are stored. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_ATTRIBUTES_H
#define CUDAENV_CACHE_FORMAT_ENTRY_ATTRIBUTES_H

#include "cache/format/fields.h"
#include "cudaenv/cache/cache.h"

void ce_put_attributes(struct ce_buf *buf, const struct ce_attributes *attributes);
struct ce_attributes ce_take_attributes(struct ce_cursor *cursor, struct ce_arena *arena);

#endif
