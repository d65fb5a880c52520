#include "cudaenv/net/address.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

struct ce_url ce_url_split(struct ce_arena *arena, const char *text)
{
    const char *authority = strstr(text, "://") + 3;
    const char *path = authority + strcspn(authority, "/?");
    const char *query = path + strcspn(path, "?");
    return (struct ce_url){
        .scheme = ce_lower(arena, ce_copy_bytes(arena, text, (size_t)(authority - text))),
        .authority = ce_copy_bytes(arena, authority, (size_t)(path - authority)),
        .path = ce_copy_bytes(arena, path, (size_t)(query - path)),
        .query = query,
    };
}

bool ce_address_is_remote(const char *address)
{
    return ce_after(address, "http://") || ce_after(address, "https://");
}

bool ce_address_parse(struct ce_arena *arena, const char *setting, const char *text,
                      const char **address, struct ce_error *err)
{
    if (!strstr(text, "://"))
        return ce_absolute_path(arena, text, address, err);
    struct ce_url url = ce_url_split(arena, ce_trim(arena, text));
    if (ce_equal(url.scheme, "file://") &&
        (!*url.authority || ce_equal(url.authority, "localhost")))
        return ce_absolute_path(arena, ce_percent_decode(arena, url.path), address, err);
    if (!ce_address_is_remote(url.scheme) || !*url.authority) {
        ce_error_set(err, CE_USAGE, "%s is not an http, https or file address", setting);
        return ce_hint(err, "write it as https://host/folder, file:///folder or a plain path");
    }
    *address = ce_format(arena, "%s%s%s%s", url.scheme, url.authority,
                         ce_percent_encode(arena, url.path, "/%!$&'()*+,;=:@"), url.query);
    return true;
}

const char *ce_address_join(struct ce_arena *arena, const char *folder, const char *relative)
{
    if (!ce_address_is_remote(folder))
        return ce_path_clean(arena, ce_path_join(arena, folder, relative));
    struct ce_url url = ce_url_split(arena, folder);
    const char *inner = ce_path_join(arena, url.path + strspn(url.path, "/"),
                                     ce_percent_encode(arena, relative, "/"));
    const char *path = ce_path_join(arena, "/", inner);
    return ce_format(arena, "%s%s%s%s%s", url.scheme, url.authority, ce_path_clean(arena, path),
                     ce_ends_with(relative, "/") ? "/" : "", url.query);
}

static const char *host_of(const struct ce_url *url)
{
    const char *at = strrchr(url->authority, '@');
    return at ? at + 1 : url->authority;
}

bool ce_address_same_origin(struct ce_arena *arena, const char *a, const char *b)
{
    struct ce_url first = ce_url_split(arena, a), second = ce_url_split(arena, b);
    return ce_equal(first.scheme, second.scheme) &&
           ce_equal(ce_lower(arena, host_of(&first)), ce_lower(arena, host_of(&second)));
}

const char *ce_address_redirect(struct ce_arena *arena, const char *first, const char *next)
{
    struct ce_url url = ce_url_split(arena, next);
    const char *authority = ce_address_same_origin(arena, first, next)
                                ? ce_url_split(arena, first).authority
                                : host_of(&url);
    return ce_format(arena, "%s%s%s%s", url.scheme, authority, url.path, url.query);
}

const char *ce_address_take_login(struct ce_arena *arena, const char **address)
{
    struct ce_url url = ce_url_split(arena, *address);
    const char *host = host_of(&url);
    *address = ce_format(arena, "%s%s%s%s", url.scheme, host, url.path, url.query);
    if (host == url.authority)
        return NULL;
    const char *login = ce_percent_decode(
        arena, ce_copy_bytes(arena, url.authority, (size_t)(host - url.authority - 1)));
    return ce_format(arena, "%s%s", login, strchr(login, ':') ? "" : ":");
}

const char *ce_address_show(struct ce_arena *arena, const char *address)
{
    if (!ce_address_is_remote(address))
        return address;
    /* The last "@" anywhere: a password with a raw "/" or "?" breaks the URL but is still secret.
     */
    const char *host = strstr(address, "://") + 3, *at = strrchr(host, '@');
    struct ce_url url = ce_url_split(
        arena, ce_format(arena, "%.*s%s", (int)(host - address), address, at ? at + 1 : host));
    const char *token = ce_after(url.path, "/t/");
    if (token)
        url.path = ce_format(arena, "/t/***%s", token + strcspn(token, "/"));
    return ce_format(arena, "%s%s%s", url.scheme, url.authority, url.path);
}
