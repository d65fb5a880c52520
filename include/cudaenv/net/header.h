/* The values that go into HTTP headers, and the times that come out of them. */
#ifndef CUDAENV_NET_HEADER_H
#define CUDAENV_NET_HEADER_H

#include "cudaenv/net/request.h"

/* Returns the nanoseconds since 1970 of a time in HTTP's format or in ISO 8601, and 0 for
 * any other text. libcurl must be loaded, as it is after any request. */
int64_t ce_http_parse_time(const char *text);
/* Reads a variable whose value will go into a header. The value is trimmed, and is NULL when
 * nothing is left. One that has several lines is CE_USAGE. */
bool ce_http_setting(struct ce_arena *arena, const char *name, const char **value,
                     struct ce_error *err);
/* An authorizer whose credentials are the text of one header, or NULL for an anonymous request. */
ce_http_authorizer ce_http_fixed_header;

#endif
