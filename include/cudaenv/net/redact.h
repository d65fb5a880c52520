/* Keeps credentials out of what is printed. Of an address, only the parts that are known to be
 * harmless are shown: its scheme, its host, and the plain names in its path. Nothing here needs the
 * address to be well-formed, and nothing loads libcurl. */
#ifndef CUDAENV_NET_REDACT_H
#define CUDAENV_NET_REDACT_H

#include "cudaenv/core/memory.h"

/* This stands for a part that is not shown. A login and a query are left out without a trace. */
#define CE_HIDDEN "***"

/* Tells whether the text has a scheme, or else credentials in the form that an address has them. */
bool ce_looks_like_address(const char *text);
/* Returns the harmless parts of one address, or the text itself if it does not look like one. */
const char *ce_redact_address(struct ce_arena *arena, const char *text);
/* Does the same to each word of a message that has a scheme. */
const char *ce_redact_text(struct ce_arena *arena, const char *text);

#endif
