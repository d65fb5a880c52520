/* Addresses. An address says where a file can be read, and is an http or https URL or an absolute
 * path. URLs are parsed by libcurl, which is loaded then; paths and file URLs never need it. */
#ifndef CUDAENV_NET_ADDRESS_H
#define CUDAENV_NET_ADDRESS_H

#include "cudaenv/core/memory.h"

/* Turns what a user wrote into an address. The text may be an http, https or file URL, or a path.
 * A malformed one is CE_USAGE, with a message that names `setting` and does not quote the text. */
bool ce_address_parse(struct ce_arena *arena, const char *setting, const char *text,
                      const char **address, struct ce_error *err);
bool ce_address_is_remote(const char *address);
/* Returns the address of `relative` inside `folder`, with ".." resolved. A URL keeps its login,
 * host and query. A URL that cannot be parsed is returned as it is, since any request for it fails
 * and names the cause. */
const char *ce_address_join(struct ce_arena *arena, const char *folder, const char *relative);
/* Returns a path as it is, and of a URL the parts that ce_redact_address knows to be harmless. No
 * other form may be printed or stored. */
const char *ce_address_show(struct ce_arena *arena, const char *address);
/* Returns what tells this place from any other, whoever logs in. Its path may hold a token, so only
 * a digest of it may be kept. */
const char *ce_address_identity(struct ce_arena *arena, const char *address);

/* The parts of an http or https URL. They stay percent-encoded, and an absent one is "". */
struct ce_url {
    const char *scheme; /* "http" or "https" */
    const char *login;  /* "user" or "user:password" */
    const char *host;   /* with ":port" where the URL has one */
    const char *path;   /* starts with "/" */
    const char *query;  /* without the "?" */
};

/* Fails with CE_USAGE when the URL is malformed or has another scheme. */
bool ce_url_parse(struct ce_arena *arena, const char *text, struct ce_url *url,
                  struct ce_error *err);
const char *ce_url_text(struct ce_arena *arena, const struct ce_url *url);
/* Tells whether both URLs have the same scheme, host and port, and so may get the same secrets. */
bool ce_url_same_origin(const struct ce_url *a, const struct ce_url *b);

/* Keeps credentials out of what is printed. Of an address, only the parts that are known to be
 * harmless are shown: its scheme, its host, and the plain names in its path. Nothing here needs the
 * address to be well-formed, and nothing loads libcurl. */

/* This stands for a part that is not shown. A login and a query are left out without a trace. */
#define CE_HIDDEN "***"

/* Tells whether the text has a scheme, or else credentials in the form that an address has them. */
bool ce_looks_like_address(const char *text);
/* Returns the harmless parts of one address, or the text itself if it does not look like one. */
const char *ce_redact_address(struct ce_arena *arena, const char *text);
/* Does the same to each word of a message that has a scheme. */
const char *ce_redact_text(struct ce_arena *arena, const char *text);

#endif
