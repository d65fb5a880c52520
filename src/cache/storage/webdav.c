/* Storage on a web server: WebDAV, a repository manager, or a static server to read from. */
#include "cudaenv/base/crypto.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "http_objects.h"
#include "remote.h"
#include "storage.h"

#include <pthread.h>

struct webdav {
    struct ce_http_storage server;
    atomic_bool has_listed;
    atomic_bool cannot_list;
    pthread_mutex_t mutex;     /* guards `folders` */
    struct ce_strings folders; /* those that exist, or that we have tried to make */
};

static void explain(struct ce_http_storage *server, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    if (err->kind == CE_DENIED)
        ce_error_set_hint(
            err, "%s CUDAENV_CACHE_TOKEN, or CUDAENV_CACHE_USER and CUDAENV_CACHE_PASSWORD",
            server->credentials ? "check the rights and values of" : "set");
    else if (reply->status == 413)
        ce_error_set_hint(err, "check the address; the server must take bodies of 64 MiB");
    else if (reply->status == 405 || reply->status == 501)
        ce_error_set_hint(err, "the server must allow PUT and DELETE; --read-only needs neither");
}

/* Returns whether the folder was not noted before. */
static bool note_folder(struct webdav *dav, const char *folder)
{
    bool is_new = !ce_strings_has(&dav->folders, folder);
    ce_strings_add_once(dav->server.arena, &dav->folders, folder);
    return is_new;
}

static const char *folder_url(const struct webdav *dav, const char *folder)
{
    return ce_address_join(dav->server.arena, dav->server.url,
                           ce_format(dav->server.arena, "%s/", folder));
}

/* Nexus answers the methods that it lacks with a 500. */
static bool retry_except_500(void *credentials, const struct ce_http_reply *reply, bool usually)
{
    (void)credentials;
    return usually && reply->status != 500;
}

/* Makes the folder and up to `levels` of its parents. Many servers make folders by themselves and
 * refuse MKCOL, so failures are ignored here, and only the answer to the PUT counts. */
static void make_folder(struct webdav *dav, const char *folder, unsigned levels)
{
    struct ce_http_reply reply;
    struct ce_error ignored;
    struct ce_http_request request = {.method = "MKCOL",
                                      .url = folder_url(dav, folder),
                                      .should_retry = retry_except_500,
                                      .reply = &reply};
    if (ce_http_storage_send(&dav->server, &request, &ignored) || reply.status != 409 || !levels)
        return;
    make_folder(dav, ce_path_join(dav->server.arena, folder, ".."), levels - 1);
    ce_http_storage_send(&dav->server, &request, &ignored);
}

static bool dav_write(struct ce_storage *storage, const struct ce_upload *upload,
                      struct ce_error *err)
{
    struct webdav *dav = (struct webdav *)storage;
    const char *folder = ce_path_parent(dav->server.arena, upload->name);
    pthread_mutex_lock(&dav->mutex);
    if (note_folder(dav, folder))
        make_folder(dav, folder, 8);
    pthread_mutex_unlock(&dav->mutex);
    return ce_http_storage_write(storage, upload, err);
}

static bool add_members(struct ce_arena *arena, const struct ce_buf *xml, const char *folder,
                        const char *prefix, struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena scratch = {0};
    const struct ce_xml *multistatus;
    bool ok = ce_xml_parse(&scratch, ce_buf_text(xml), xml->size, &multistatus, err);
    CE_EACH (response, &multistatus->children) {
        const char *name =
            ce_percent_decode(&scratch, ce_path_name(ce_xml_text(*response, "href")));
        struct ce_object object = {
            .modified = ce_http_parse_time(ce_xml_text(*response, "getlastmodified"))};
        if (!ce_object_name_is_ours(folder, name) || !ce_after(name, prefix) ||
            !ce_parse_u64(ce_xml_text(*response, "getcontentlength"), &object.size))
            continue;
        object.name = ce_copy(arena, name);
        CE_PUSH(arena, objects, object);
    }
    ce_arena_free(&scratch);
    if (!ok)
        err->kind = CE_FAILED;
    return ok || ce_wrap(err, "cannot read the server's listing of %s", folder);
}

/* Tells whether this status, as the answer to PROPFIND, shows that the server lacks the method. */
static bool lacks_propfind(long status)
{
    if (status / 100 == 2)
        return status != 207;
    return status == 400 || status == 403 || status == 405 || status == 501;
}

/* Sends a PROPFIND, and notes if the server lacks the method. A 500 counts as that if it comes
 * twice in a row from a server that has not listed anything yet. */
static bool send_propfind(struct webdav *dav, struct ce_http_request *request, struct ce_error *err)
{
    bool unproven = !dav->has_listed;
    request->should_retry = unproven ? retry_except_500 : NULL;
    bool ok = ce_http_storage_send(&dav->server, request, err);
    if (unproven && request->reply->status == 500)
        ok = ce_http_storage_send(&dav->server, request, err);
    long status = request->reply->status;
    if (lacks_propfind(status) || (unproven && status == 500))
        dav->cannot_list = true;
    if (status == 207)
        dav->has_listed = true;
    return ok;
}

static bool dav_list(struct ce_storage *storage, const char *folder, const char *prefix,
                     struct ce_objects *objects, struct ce_error *err)
{
    static const char question[] =
        "<?xml version=\"1.0\"?><propfind xmlns=\"DAV:\"><prop><getcontentlength/>"
        "<getlastmodified/></prop></propfind>";
    struct webdav *dav = (struct webdav *)storage;
    struct ce_arena *arena = dav->server.arena;
    struct ce_buf answer = {0};
    struct ce_http_reply reply = {0};
    struct ce_http_request request = {
        .method = "PROPFIND",
        .url = folder_url(dav, folder),
        .headers = ce_words(arena, "Depth: 1|Content-Type: application/xml", "|"),
        .upload = question,
        .upload_size = sizeof question - 1,
        .into = &answer,
        .limit = CE_LISTING_LIMIT,
        .reply = &reply};
    bool ok = !dav->cannot_list && send_propfind(dav, &request, err);
    if (dav->cannot_list)
        ok = ce_fail(err, CE_UNSUPPORTED, "the server has no PROPFIND");
    ok = ok && add_members(arena, &answer, folder, prefix, objects, err);
    ce_buf_free(&answer);
    pthread_mutex_lock(&dav->mutex);
    if (ok)
        note_folder(dav, folder);
    pthread_mutex_unlock(&dav->mutex);
    return ok;
}

/* A login in the address comes first, then the user and password variables, and then the token. */
static bool read_credentials(struct ce_arena *arena, const struct ce_url *url, void **header,
                             struct ce_error *err)
{
    const char *token, *user, *password, *login = NULL;
    if (!ce_http_setting(arena, "CUDAENV_CACHE_TOKEN", &token, err) ||
        !ce_http_setting(arena, "CUDAENV_CACHE_USER", &user, err) ||
        !ce_http_setting(arena, "CUDAENV_CACHE_PASSWORD", &password, err))
        return false;
    if (*url->login)
        login = ce_format(arena, "%s%s", ce_percent_decode(arena, url->login),
                          strchr(url->login, ':') ? "" : ":");
    else if (user || password)
        login = ce_format(arena, "%s:%s", user ? user : "", password ? password : "");
    if (login)
        *header = ce_format(arena, "Authorization: Basic %s", ce_base64(arena, login));
    else if (token)
        *header = ce_format(arena, "Authorization: Bearer %s", token);
    return true;
}

static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **name, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct webdav *dav = CE_NEW(arena, struct webdav, 1);
    struct ce_url url;
    *dav = (struct webdav){.server = {.authorize = ce_http_fixed_header, .explain = explain},
                           .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (!ce_address_parse(arena, "the remote", address, &address, err) ||
        !ce_url_parse(arena, address, &url, err) ||
        !read_credentials(arena, &url, &dav->server.credentials, err))
        return false;
    url.login = "";
    dav->server.url = ce_url_text(arena, &url);
    ce_http_storage_init(context, &dav->server);
    dav->server.storage.write = dav_write;
    dav->server.storage.list = dav_list;
    *storage = &dav->server.storage;
    *name = ce_address_identity(arena, dav->server.url);
    return true;
}

const struct ce_remote_kind ce_remote_webdav = {
    .example = "https://host/folder",
    .uses_network = true,
    .keeps_listing_files = true,
    .accepts = ce_address_is_remote,
    .open = open_remote,
};
