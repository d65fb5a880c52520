#include "cudaenv/net/address.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/redact.h"
#include "curl.h"

#include <strings.h>

/* The punctuation that a path may hold without being percent-encoded. */
#define PATH_PUNCTUATION "/%!$&'()*+,;=:@"

static const char *part_of(struct ce_arena *arena, CURLU *handle, CURLUPart which)
{
    char *part = NULL;
    ce_curl.url_get(handle, which, &part, 0);
    const char *copy = ce_copy(arena, part ? part : "");
    ce_curl.free(part);
    return copy;
}

/* Returns the URL without its login. User names are often mail addresses whose "@" nobody encodes.
 * libcurl refuses those, so it never sees the login. */
static const char *split_login(struct ce_arena *arena, const char *text, const char **login)
{
    const char *separator = strstr(text, "://");
    const char *start = separator ? separator + strlen("://") : text;
    char *authority = ce_copy_bytes(arena, start, strcspn(start, "/?"));
    char *at = strrchr(authority, '@');
    *login = "";
    if (!at)
        return text;
    *at = '\0';
    *login = ce_percent_encode(arena, authority, "%:");
    return ce_format(arena, "%.*s%s", (int)(start - text), text, start + strlen(authority) + 1);
}

bool ce_url_parse(struct ce_arena *arena, const char *text, struct ce_url *url,
                  struct ce_error *err)
{
    if (!ce_curl_load(err))
        return false;
    CURLU *handle = ce_curl.url();
    if (!handle)
        return ce_fail(err, CE_FAILED, "out of memory");
    const char *rest = split_login(arena, text, &url->login);
    bool parsed = ce_curl.url_set(handle, CURLUPART_URL, rest, 0) == CURLUE_OK;
    const char *port = part_of(arena, handle, CURLUPART_PORT);
    url->scheme = ce_lower(arena, part_of(arena, handle, CURLUPART_SCHEME));
    url->host =
        ce_format(arena, "%s%s%s", part_of(arena, handle, CURLUPART_HOST), *port ? ":" : "", port);
    url->path = part_of(arena, handle, CURLUPART_PATH);
    url->query = part_of(arena, handle, CURLUPART_QUERY);
    ce_curl.url_cleanup(handle);
    if (parsed && (ce_equal(url->scheme, "http") || ce_equal(url->scheme, "https")))
        return true;
    return ce_fail(err, CE_USAGE, "the address is not an http or https URL");
}

const char *ce_url_text(struct ce_arena *arena, const struct ce_url *url)
{
    return ce_format(arena, "%s://%s%s%s%s%s%s", url->scheme, url->login, *url->login ? "@" : "",
                     url->host, url->path, *url->query ? "?" : "", url->query);
}

bool ce_url_same_origin(const struct ce_url *a, const struct ce_url *b)
{
    return ce_equal(a->scheme, b->scheme) && strcasecmp(a->host, b->host) == 0;
}

bool ce_address_is_remote(const char *address)
{
    return ce_after(address, "http://") || ce_after(address, "https://");
}

/* Returns the path of a file URL on this machine, or NULL for any other text. */
static const char *path_in_file_url(struct ce_arena *arena, const char *text)
{
    static const char *const starts[] = {"file:///", "file://localhost/"};
    for (size_t i = 0; i < CE_COUNT(starts); i++) {
        if (strncasecmp(text, starts[i], strlen(starts[i])) != 0)
            continue;
        const char *path = text + strlen(starts[i]) - 1;
        return ce_percent_decode(arena, ce_copy_bytes(arena, path, strcspn(path, "?")));
    }
    return NULL;
}

static bool fail_malformed(const char *setting, struct ce_error *err)
{
    ce_error_set(err, CE_USAGE, "%s is not an http, https or file address", setting);
    return ce_hint(err, "write it as https://host/folder, file:///folder or a plain path");
}

/* Paths are printed in full, so a URL whose scheme is missing or mistyped must not pass for one. */
static bool is_mistyped_url(const char *text)
{
    return !ce_os_is_absolute(text) && (ce_looks_like_address(text) || strchr(text, '@')) &&
           ce_type_of(text) == CE_ABSENT;
}

bool ce_address_parse(struct ce_arena *arena, const char *setting, const char *text,
                      const char **address, struct ce_error *err)
{
    if (!strstr(text, "://"))
        return is_mistyped_url(text) ? fail_malformed(setting, err)
                                     : ce_typed_path(arena, text, address, err);
    text = ce_trim(arena, text);
    const char *path = path_in_file_url(arena, text);
    if (path)
        return ce_absolute_path(arena, path, address, err);

    /* People type spaces, accents and "#" as they stand in a folder's name. */
    struct ce_url url;
    bool has_host = strstr(text, "://")[strlen("://")] != '/';
    if (has_host &&
        ce_url_parse(arena, ce_percent_encode(arena, text, PATH_PUNCTUATION "?[]"), &url, err)) {
        url.path = ce_percent_encode(arena, url.path, PATH_PUNCTUATION);
        *address = ce_url_text(arena, &url);
        return true;
    }
    return (!has_host || err->kind == CE_USAGE) && fail_malformed(setting, err);
}

const char *ce_address_join(struct ce_arena *arena, const char *folder, const char *relative)
{
    if (!ce_address_is_remote(folder))
        return ce_path_clean(arena, ce_path_join(arena, folder, relative));
    struct ce_url url;
    struct ce_error ignored;
    if (!ce_url_parse(arena, folder, &url, &ignored))
        return folder;
    const char *inner = ce_path_join(arena, url.path + strspn(url.path, "/"),
                                     ce_percent_encode(arena, relative, "/"));
    url.path = ce_format(arena, "%s%s", ce_path_clean(arena, ce_path_join(arena, "/", inner)),
                         ce_ends_with(relative, "/") ? "/" : "");
    return ce_url_text(arena, &url);
}

const char *ce_address_show(struct ce_arena *arena, const char *address)
{
    return ce_os_is_absolute(address) ? address : ce_redact_address(arena, address);
}

const char *ce_address_identity(struct ce_arena *arena, const char *address)
{
    const char *login;
    if (!ce_address_is_remote(address))
        return address;
    address = split_login(arena, address, &login);
    return ce_copy_bytes(arena, address, strcspn(address, "?"));
}
