/* The compile cache's use of the result store. Nothing here fails: trouble with the store costs one
 * notice for the whole build, and makes a lookup a miss. Several threads may call these at once. */
#ifndef CUDAENV_COMPILE_STORE_STORE_H
#define CUDAENV_COMPILE_STORE_STORE_H

#include "cudaenv/base/encoding.h"
#include "cudaenv/cache/results.h"

struct ce_compile_store;

/* `remote` may be NULL. Returns NULL when not even the local store can be opened. */
struct ce_compile_store *ce_compile_store_open(const struct ce_context *context, const char *remote,
                                               bool read_only);
/* Gives a notice if compiles could not write to the local store or open the remote, which may be
 * NULL. They then give none of their own. */
void ce_compile_store_check(const struct ce_context *context, const char *remote);
/* Takes NULL. */
void ce_compile_store_close(struct ce_compile_store *store);

/* Notes that a step has run for this long. A long compile may wait longer for the remote. */
void ce_compile_store_note_work(struct ce_compile_store *store, int64_t duration);
/* Returns false once it is clear that records are kept nowhere. */
bool ce_compile_store_can_keep(struct ce_compile_store *store);

/* Says whether the record was found, and sets `record` over its bytes, which the context's arena
 * owns. A NULL store holds nothing. */
bool ce_compile_store_get(struct ce_compile_store *store, const struct ce_digest *key,
                          enum ce_result_scope scope, struct ce_cursor *record);
/* Stores the record and frees its buffer. A NULL store keeps nothing. */
void ce_compile_store_put(struct ce_compile_store *store, const struct ce_digest *key,
                          enum ce_result_scope scope, struct ce_buf *record);

/* A key is the digest of fields written with encoding.h. Each starts with the kind of its record
 * and the version of the formats, so a record is only ever read by code that knows its layout. */
struct ce_buf ce_key_start(const char *kind);
/* Frees the fields. */
struct ce_digest ce_key_finish(struct ce_buf *fields);

#endif
