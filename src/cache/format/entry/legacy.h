/* Version 1 of the entry format, which cudaenv 0.1 writes. It is only read. */
#ifndef CUDAENV_CACHE_FORMAT_ENTRY_LEGACY_H
#define CUDAENV_CACHE_FORMAT_ENTRY_LEGACY_H

#include "cache/format/entry.h"

/* Reads all that follows the header, and returns whether it is well formed. */
bool ce_take_legacy_body(struct ce_cursor *cursor, struct ce_arena *arena, struct ce_entry *entry);

#endif
