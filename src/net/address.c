#include "cudaenv/net/address.h"

#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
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

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"
#define ALPHANUMERIC LOWER UPPER DIGITS
#define WHITE_SPACE " \t\r\n"
/* A run of letters and digits this long, in a name that changes between them this often, was drawn
 * at random. */
#define RANDOM_RUN 12
#define RANDOM_CHANGES 4

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

/* Hints write "host:port" for what the user must fill in. */
static bool is_host(const char *text, size_t size)
{
    size_t at =
        *text == '[' ? strspn(text, "[]:.%" ALPHANUMERIC) : strspn(text, ALPHANUMERIC "-._");
    if (text[at] == ':')
        at += 1 + (ce_after(text + at, ":port") ? strlen("port") : strspn(text + at + 1, DIGITS));
    return at == size;
}

static bool looks_random(const char *name)
{
    size_t changes = 0, longest = 0;
    for (const char *c = name; *c; c++) {
        longest = CE_MAX(longest, strspn(c, ALPHANUMERIC));
        changes += (is_one_of(*c, LOWER) && is_one_of(c[1], UPPER DIGITS)) ||
                   (is_one_of(*c, UPPER) && is_one_of(c[1], DIGITS)) ||
                   (is_one_of(*c, DIGITS) && is_one_of(c[1], LOWER UPPER));
    }
    return longest >= RANDOM_RUN && changes >= RANDOM_CHANGES;
}

static bool is_plain_name(const char *name)
{
    for (; *name; name++)
        if ((unsigned char)*name < 0x80 && !is_one_of(*name, ALPHANUMERIC " -._~+!,()[]*"))
            return false;
    return true;
}

/* Servers take a token as a folder: conda's after "t", and others' anywhere. The last name is that
 * of a file, which is often a digest. */
static const char *show_path(struct ce_arena *arena, const char *path)
{
    struct ce_strings names = ce_split(arena, path, '/');
    bool announced = false;
    for (size_t i = 0; i < names.count; i++) {
        const char *name = ce_percent_decode(arena, names.items[i]);
        if (!*name)
            continue;
        if (announced || !is_plain_name(name) || (i + 1 < names.count && looks_random(name)))
            names.items[i] = CE_HIDDEN;
        announced = strcasecmp(name, "t") == 0 || strcasecmp(name, "token") == 0;
    }
    return ce_join(arena, &names, "/");
}

/* Returns where the host starts, or NULL if that is in doubt. People leave "/", "?" and "@" raw in
 * a password, and "@" in a query, so an "@" after a "?" may be of either kind. */
static const char *find_host(struct ce_arena *arena, const char *start)
{
    size_t before_query = strcspn(start, "?#");
    const char *query = start + before_query, *last = strrchr(query, '@');
    if (last && !memchr(query, '=', (size_t)(last - query)))
        return last + 1;
    const char *at = strrchr(ce_copy_bytes(arena, start, before_query), '@');
    const char *host = at ? query - strlen(at + 1) : start;
    size_t size = strcspn(host, "/?#");
    return last && host + size == query ? NULL : host;
}

/* `start` is what follows the scheme. */
static const char *show_location(struct ce_arena *arena, const char *start)
{
    const char *host = find_host(arena, start);
    if (!host || !is_host(host, strcspn(host, "/?#")))
        return CE_HIDDEN;
    const char *path = host + strcspn(host, "/?#");
    return ce_format(arena, "%.*s%s", (int)(path - host), host,
                     show_path(arena, ce_copy_bytes(arena, path, strcspn(path, "?#"))));
}

/* Returns what follows the first scheme in the text, or NULL. An address that was taken for a path
 * has lost one of its slashes. */
static const char *after_scheme(const char *text)
{
    static const char *const schemes[] = {"http", "https", "s3"};
    for (const char *colon = text; (colon = strstr(colon, ":/")); colon++) {
        if (colon[2] == '/')
            return colon + strlen("://");
        for (size_t i = 0; i < CE_COUNT(schemes); i++) {
            size_t size = strlen(schemes[i]);
            if ((size_t)(colon - text) >= size && strncasecmp(colon - size, schemes[i], size) == 0)
                return colon + strlen(":/");
        }
    }
    return NULL;
}

/* Without a scheme, it takes a password, a query, or a host with a token to tell an address from a
 * path or a key. */
static bool is_bare_address(const char *text)
{
    const char *at = strrchr(text, '@'), *colon = strchr(text, ':'), *query = strchr(text, '?');
    bool has_drive = colon == text + 1 && is_one_of(colon[1], "/\\");
    size_t first = strcspn(text, "/");
    return (at && colon && colon < at && !has_drive) || (query && strchr(query, '=')) ||
           (*text != '.' && strcspn(text, ".:") < first && !has_drive && strstr(text, "/t/"));
}

bool ce_looks_like_address(const char *text)
{
    return after_scheme(text) || is_bare_address(text);
}

const char *ce_redact_address(struct ce_arena *arena, const char *text)
{
    const char *start = after_scheme(text);
    if (!start)
        return is_bare_address(text) ? show_location(arena, text) : text;
    const char *before = ce_copy_bytes(arena, text, (size_t)(start - text));
    if (*start == '/' && ce_ends_with(before, "file://"))
        return ce_copy_bytes(arena, text, strcspn(text, "?"));
    /* A login may stand before the scheme, or be all that there is between its slashes. */
    if (strpbrk(before, "@?") || (*start == '/' && !strchr(start, '@')))
        return CE_HIDDEN;
    return ce_format(arena, "%s%s", before, show_location(arena, start));
}

const char *ce_redact_text(struct ce_arena *arena, const char *text)
{
    struct ce_buf shown = {0};
    while (*text) {
        size_t gap = strspn(text, WHITE_SPACE "'\"(<"), size = strcspn(text + gap, WHITE_SPACE);
        ce_buf_add_bytes(&shown, text, gap);
        text += gap;
        size_t kept = size;
        while (kept && is_one_of(text[kept - 1], "'\")>:;,.?"))
            kept--;
        const char *word = ce_copy_bytes(arena, text, kept);
        ce_buf_add(&shown, after_scheme(word) ? ce_redact_address(arena, word) : word);
        ce_buf_add_bytes(&shown, text + kept, size - kept);
        text += size;
    }
    return ce_buf_finish(&shown, arena);
}
