/* The keys of the compile cache. */
#ifndef CUDAENV_COMPILE_RECORD_KEY_H
#define CUDAENV_COMPILE_RECORD_KEY_H

#include "cudaenv/cache/results.h"

/* A key is the digest of fields written with encoding.h. Each starts with the kind of its record
 * and the version of the formats, so a record is only ever read by code that knows its layout. */
struct ce_buf ce_key_start(const char *kind);
/* Frees the fields. */
struct ce_digest ce_key_finish(struct ce_buf *fields);

#endif
