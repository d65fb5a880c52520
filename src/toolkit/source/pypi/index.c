/* Finding wheels in the index that CUDAENV_PYPI_INDEX names. */
#include "wheel.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/parallel.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/net/http.h"

#define PAGE_LIMIT (16 * CE_MIB)
#define CONNECTIONS 8

struct search {
    const struct ce_context *context;
    const char *index;
    struct ce_archives *archives;
    struct ce_http *http;
};

const char *ce_index_page_link(struct ce_arena *arena, const char *page, const char *file)
{
    static const char attribute[] = "href=";
    for (const char *at = page; (at = strstr(at, attribute));) {
        at += strlen(attribute);
        at += *at == '"' || *at == '\'';
        size_t size = strcspn(at, "\"'#> \t\r\n");
        const char *link = ce_replace(arena, ce_copy_bytes(arena, at, size), "&amp;", "&");
        const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
        if (ce_equal(ce_percent_decode(arena, ce_path_name(path)), file))
            return link;
        at += size;
    }
    return NULL;
}

/* Resolves a link of the page at `base`. The index's login goes only to the index's own host. */
static bool resolve(struct ce_arena *arena, const char *base, const char *link,
                    const char **address, struct ce_error *err)
{
    struct ce_url page, target;
    if (!ce_url_parse(arena, base, &page, err))
        return false;
    if (ce_after(link, "//"))
        link = ce_format(arena, "%s:%s", page.scheme, link);
    if (ce_address_is_remote(link)) {
        if (!ce_url_parse(arena, link, &target, err))
            return false;
        if (!*target.login && ce_url_same_origin(&page, &target))
            target.login = page.login;
    } else {
        const char *path = ce_copy_bytes(arena, link, strcspn(link, "?"));
        target = page;
        target.path =
            ce_path_clean(arena, *path == '/' ? path : ce_path_join(arena, page.path, path));
        target.query = strchr(link, '?') ? strchr(link, '?') + 1 : page.query;
    }
    *address = ce_url_text(arena, &target);
    return true;
}

static bool fail_absent(struct ce_arena *arena, const char *where, const char *file,
                        struct ce_error *err)
{
    ce_error_set(err, CE_NOT_FOUND, "%s has no %s", ce_address_show(arena, where), file);
    return ce_hint(err, "add that wheel to CUDAENV_PYPI_INDEX, or try '--source nvidia'");
}

static bool find_on_server(const struct search *search, struct ce_archive *archive,
                           const char *project, struct ce_error *err)
{
    struct ce_arena *arena = search->context->arena;
    const char *base = ce_address_join(arena, search->index, ce_format(arena, "%s/", project));
    struct ce_buf page = {0};
    struct ce_http_request request = {.url = base,
                                      .headers = ce_words(arena, "Accept: text/html", ""),
                                      .into = &page,
                                      .limit = PAGE_LIMIT};
    bool ok = ce_http_send(search->http, &request, err);
    const char *link = ce_index_page_link(arena, ce_buf_text(&page), archive->file);
    ce_buf_free(&page);
    if (!ok && err->kind != CE_NOT_FOUND)
        return false;
    return link ? resolve(arena, base, link, &archive->address, err)
                : fail_absent(arena, base, archive->file, err);
}

/* A folder has the wheels side by side, as "pip download" leaves them, or a folder for each
 * project. */
static bool find_in_folder(struct ce_arena *arena, const char *folder, struct ce_archive *archive,
                           const char *project, struct ce_error *err)
{
    archive->address = ce_path_join(arena, folder, archive->file);
    if (ce_type_of(archive->address) != CE_REGULAR)
        archive->address = ce_format(arena, "%s/%s/%s", folder, project, archive->file);
    return ce_type_of(archive->address) == CE_REGULAR ||
           fail_absent(arena, folder, archive->file, err);
}

static bool find_one(void *user, size_t index, unsigned worker, struct ce_error *err)
{
    (void)worker;
    const struct search *search = user;
    struct ce_arena *arena = search->context->arena;
    struct ce_archive *archive = &search->archives->items[index];
    struct ce_wheel_name name;
    if (!ce_wheel_name_parse(arena, archive->file, &name, err))
        return false;
    return ce_address_is_remote(search->index)
               ? find_on_server(search, archive, name.project, err)
               : find_in_folder(arena, search->index, archive, name.project, err);
}

bool ce_wheels_find_in_index(const struct ce_context *context, const char *index,
                             struct ce_archives *archives, struct ce_error *err)
{
    struct search search = {context, index, archives, ce_http_new(context)};
    bool ok = ce_parallel(CONNECTIONS, archives->count, find_one, &search, err);
    ce_http_free(search.http);
    return ok;
}
