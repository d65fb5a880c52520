#include "settings.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

#define VARIABLE "CUDAENV_COMPILE_CLUSTER"
#define DEFAULT_STALL_SECONDS 15
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

static bool read_address(struct ce_arena *arena, const char *address, struct ce_cluster *cluster,
                         struct ce_error *err)
{
    bool is_secure = ce_after(address, "grpcs://");
    const char *rest = ce_after(address, is_secure ? "grpcs://" : "grpc://");
    size_t size = rest ? strcspn(rest, "/") : 0;
    if (!size || strspn(ce_lower(arena, rest), NAME_CHARACTERS ":[]") != size ||
        strpbrk(rest, "?# \t\r\n")) {
        ce_error_set(err, CE_USAGE,
                     VARIABLE " must be an address such as grpc://example.com:50051");
        return ce_hint(err, "%s",
                       strpbrk(address, "@?#")
                           ? "a token belongs in CUDAENV_COMPILE_CLUSTER_HEADERS"
                           : "its scheme is grpc, or grpcs for TLS, and an instance's name may "
                             "follow a slash");
    }
    const struct ce_strings names = ce_words(arena, rest + size, "/");
    cluster->address = address;
    cluster->instance = ce_join(arena, &names, "/");
    cluster->server.url = ce_format(arena, "http%s://%.*s", is_secure ? "s" : "", (int)size, rest);
    return true;
}

/* Returns the items of a list, without the blank ones. */
static struct ce_strings items_of(struct ce_arena *arena, const char *name, const char *separators)
{
    const char *text = ce_os_variable(name);
    const struct ce_strings lines = ce_words(arena, text ? ce_skip_bom(text) : "", separators);
    struct ce_strings items = {0};
    CE_EACH (line, &lines)
        if (*ce_trim(arena, *line))
            CE_PUSH(arena, &items, ce_trim(arena, *line));
    return items;
}

/* Bazel writes a header as name=value, and curl as "name: value". */
static bool read_headers(struct ce_arena *arena, struct ce_strings *headers, struct ce_error *err)
{
    const struct ce_strings lines = items_of(arena, "CUDAENV_COMPILE_CLUSTER_HEADERS", "\r\n");
    CE_EACH (line, &lines) {
        const char *lower = ce_lower(arena, *line);
        size_t size = strspn(lower, NAME_CHARACTERS);
        if (!size || (lower[size] != ':' && lower[size] != '=') || !lower[size + 1])
            return ce_fail(err, CE_USAGE,
                           "each line of CUDAENV_COMPILE_CLUSTER_HEADERS must read NAME: VALUE");
        CE_PUSH(arena, headers,
                ce_format(arena, "%.*s: %s", (int)size, lower, ce_trim(arena, *line + size + 1)));
    }
    return true;
}

/* They are sorted by name and then by value, so "=" must come before any other byte. */
static int compare_properties(const void *a, const void *b)
{
    const char *first = *(const char *const *)a, *second = *(const char *const *)b;
    size_t first_size = strcspn(first, "="), second_size = strcspn(second, "=");
    int order = strncmp(first, second, CE_MIN(first_size, second_size));
    if (order || first_size == second_size)
        return strcmp(first, second);
    return first_size < second_size ? -1 : 1;
}

static bool read_properties(struct ce_arena *arena, struct ce_strings *properties,
                            struct ce_error *err)
{
    *properties = items_of(arena, "CUDAENV_COMPILE_CLUSTER_PROPERTIES", ",\r\n");
    CE_EACH (property, properties)
        if (**property == '=' || !strchr(*property, '='))
            return ce_fail(err, CE_USAGE,
                           "each item of CUDAENV_COMPILE_CLUSTER_PROPERTIES must read NAME=VALUE");
    CE_SORT(properties, compare_properties);
    return true;
}

/* A key that is given in place of its file must not reach a message. */
static bool read_file_name(struct ce_arena *arena, const char *name, const char **path,
                           struct ce_error *err)
{
    const char *typed = ce_os_variable(name);
    if (typed && strstr(typed, "-----BEGIN"))
        return ce_fail(err, CE_USAGE, "%s must name a file, and not hold what is in it", name);
    return !typed || ce_typed_path(arena, typed, path, err);
}

bool ce_cluster_read_settings(struct ce_arena *arena, struct ce_cluster *cluster,
                              struct ce_error *err)
{
    *cluster = (struct ce_cluster){0};
    const char *address = ce_os_variable(VARIABLE);
    if (!address)
        return true;
    const char *use = ce_os_variable("CUDAENV_COMPILE_CLUSTER_USE");
    cluster->takes_all = use && ce_equal(use, "always");
    if (use && !cluster->takes_all && !ce_equal(use, "auto"))
        return ce_fail(err, CE_USAGE, "CUDAENV_COMPILE_CLUSTER_USE must be auto or always");
    struct ce_grpc_server *server = &cluster->server;
    uint64_t stall_seconds = DEFAULT_STALL_SECONDS;
    bool ok =
        read_address(arena, ce_trim(arena, address), cluster, err) &&
        read_headers(arena, &server->headers, err) &&
        read_properties(arena, &cluster->properties, err) &&
        read_file_name(arena, "CUDAENV_COMPILE_CLUSTER_CA", &server->ca_file, err) &&
        read_file_name(arena, "CUDAENV_COMPILE_CLUSTER_CERT", &server->certificate_file, err) &&
        read_file_name(arena, "CUDAENV_COMPILE_CLUSTER_KEY", &server->key_file, err) &&
        ce_number_setting("CUDAENV_STALL_TIMEOUT", 1, 86400, &stall_seconds, err);
    cluster->stall = (int64_t)stall_seconds * CE_SECOND;
    return ok;
}
