/* The header of an entry, in either version. It has a checksum of its own, so it can be read alone.
 */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_HEADER_H
#define CUDAENV_CACHE_FORMAT_ENTRY_HEADER_H

#include "cache/format/entry.h"

/* The buffer must be empty. */
void ce_put_entry_header(struct ce_buf *buf, const struct ce_entry_info *info);
bool ce_take_entry_header(struct ce_cursor *cursor, struct ce_arena *arena,
                          struct ce_entry_info *info, bool *legacy, struct ce_error *err);

#endif
