#include "cudaenv/address.h"

#include "cudaenv/files.h"
#include "cudaenv/path.h"
#include "cudaenv/text.h"

struct url {
    const char *scheme; /* with "://" */
    const char *authority;
    const char *path;
    const char *query; /* with "?" */
};

static struct url split_url(struct ce_arena *arena, const char *text)
{
    const char *authority = strstr(text, "://") + 3;
    const char *path = authority + strcspn(authority, "/?");
    const char *query = path + strcspn(path, "?");
    return (struct url){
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
    struct url url = split_url(arena, ce_trim(arena, text));
    if (ce_equal(url.scheme, "file://") &&
        (!*url.authority || ce_equal(url.authority, "localhost")))
        return ce_absolute_path(arena, ce_percent_decode(arena, url.path), address, err);
    if (!ce_address_is_remote(url.scheme) || !*url.authority) {
        ce_error_set(err, CE_USAGE, "%s is not an http, https or file address", setting);
        return ce_hint(err, "write it as https://host/folder, file:///folder or a plain path");
    }
    *address = ce_format(arena, "%s%s%s%s", url.scheme, url.authority,
                         ce_replace(arena, url.path, " ", "%20"), url.query);
    return true;
}

const char *ce_address_join(struct ce_arena *arena, const char *folder, const char *relative)
{
    if (!ce_address_is_remote(folder))
        return ce_path_clean(arena, ce_path_join(arena, folder, relative));
    struct url url = split_url(arena, folder);
    const char *path =
        ce_format(arena, "/%s/%s", url.path, ce_percent_encode(arena, relative, "/"));
    return ce_format(arena, "%s%s%s%s%s", url.scheme, url.authority, ce_path_clean(arena, path),
                     ce_ends_with(relative, "/") ? "/" : "", url.query);
}

const char *ce_address_show(struct ce_arena *arena, const char *address)
{
    if (!ce_address_is_remote(address))
        return address;
    /* The last "@" anywhere: a password with a raw "/" or "?" breaks the URL but is still secret.
     */
    const char *host = strstr(address, "://") + 3, *at = strrchr(host, '@');
    struct url url = split_url(
        arena, ce_format(arena, "%.*s%s", (int)(host - address), address, at ? at + 1 : host));
    const char *token = ce_after(url.path, "/t/");
    if (token)
        url.path = ce_format(arena, "/t/***%s", token + strcspn(token, "/"));
    return ce_format(arena, "%s%s%s", url.scheme, url.authority, url.path);
}
