/* Storage on a web server: WebDAV, a repository manager, or a static server to read from. */
#include "http_objects.h"

#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"

#include <pthread.h>

struct web {
    struct ce_bucket bucket;
    bool cannot_list;
    pthread_mutex_t mutex;
    struct ce_strings folders; /* that exist, or that we have tried to make */
};

static void explain(const struct ce_bucket *bucket, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    if (err->kind == CE_DENIED)
        ce_error_set_hint(
            err, "%s CUDAENV_CACHE_TOKEN, or CUDAENV_CACHE_USER and CUDAENV_CACHE_PASSWORD",
            bucket->credentials ? "check the rights and values of" : "set");
    else if (reply->status == 413)
        ce_error_set_hint(err, "check the address; the server must take bodies of 64 MiB");
    else if (reply->status == 405 || reply->status == 501)
        ce_error_set_hint(err, "the server must allow PUT and DELETE; --read-only needs neither");
}

/* Returns whether the folder was not noted before. */
static bool note_folder(struct web *web, const char *folder)
{
    bool is_new = !ce_strings_has(&web->folders, folder);
    ce_strings_add_once(web->bucket.arena, &web->folders, folder);
    return is_new;
}

static const char *folder_url(const struct web *web, const char *folder)
{
    return ce_address_join(web->bucket.arena, web->bucket.url,
                           ce_format(web->bucket.arena, "%s/", folder));
}

/* Many servers make folders by themselves and refuse MKCOL, so only the PUT's answer counts. */
static void make_folder(struct web *web, const char *folder, unsigned levels)
{
    struct ce_http_reply reply;
    struct ce_error ignored;
    struct ce_http_request request = {
        .method = "MKCOL", .url = folder_url(web, folder), .reply = &reply};
    if (ce_bucket_send(&web->bucket, &request, &ignored) || reply.status != 409 || !levels)
        return;
    make_folder(web, ce_path_join(web->bucket.arena, folder, ".."), levels - 1);
    ce_bucket_send(&web->bucket, &request, &ignored);
}

static bool web_write(struct ce_storage *storage, const struct ce_upload *upload,
                      struct ce_error *err)
{
    struct web *web = (struct web *)storage;
    const char *folder = ce_path_parent(web->bucket.arena, upload->name);
    pthread_mutex_lock(&web->mutex);
    if (note_folder(web, folder))
        make_folder(web, folder, 8);
    pthread_mutex_unlock(&web->mutex);
    return ce_bucket_write(storage, upload, err);
}

static void add_members(struct ce_arena *arena, const char *xml, const char *folder,
                        const char *prefix, struct ce_objects *objects)
{
    struct ce_strings members = ce_xml_elements(arena, xml, "response");
    CE_EACH (member, &members) {
        struct ce_object object = {
            .name = ce_percent_decode(arena, ce_path_name(ce_xml_text(arena, *member, "href"))),
            .modified = ce_http_parse_time(ce_xml_text(arena, *member, "getlastmodified"))};
        if (ce_is_object_name(object.name) && ce_after(object.name, prefix) &&
            !ce_equal(object.name, folder) &&
            ce_parse_u64(ce_xml_text(arena, *member, "getcontentlength"), &object.size))
            CE_PUSH(arena, objects, object);
    }
}

static bool web_list(struct ce_storage *storage, const char *folder, const char *prefix,
                     struct ce_objects *objects, struct ce_error *err)
{
    static const char question[] =
        "<?xml version=\"1.0\"?><propfind xmlns=\"DAV:\"><prop><getcontentlength/>"
        "<getlastmodified/></prop></propfind>";
    struct web *web = (struct web *)storage;
    struct ce_arena *arena = web->bucket.arena;
    struct ce_buf answer = {0};
    struct ce_http_reply reply = {0};
    struct ce_http_request request = {
        .method = "PROPFIND",
        .url = folder_url(web, folder),
        .headers = ce_words(arena, "Depth: 1|Content-Type: application/xml", "|"),
        .upload = question,
        .upload_size = sizeof question - 1,
        .into = &answer,
        .limit = CE_LISTING_LIMIT,
        .reply = &reply};
    bool ok = !web->cannot_list && ce_bucket_send(&web->bucket, &request, err);
    const char *xml = ce_buf_finish(&answer, arena);
    long status = reply.status;
    web->cannot_list |=
        ok ? status != 207 : status == 400 || status == 403 || status == 405 || status == 501;
    if (web->cannot_list)
        return ce_fail(err, CE_UNSUPPORTED, "the server has no PROPFIND");
    if (ok) {
        note_folder(web, folder);
        add_members(arena, xml, folder, prefix, objects);
    }
    return ok;
}

static bool read_credentials(struct ce_arena *arena, const char *login, const void **header,
                             struct ce_error *err)
{
    const char *token, *user, *password;
    if (!ce_http_setting(arena, "CUDAENV_CACHE_TOKEN", &token, err) ||
        !ce_http_setting(arena, "CUDAENV_CACHE_USER", &user, err) ||
        !ce_http_setting(arena, "CUDAENV_CACHE_PASSWORD", &password, err))
        return false;
    if (!login && (user || password))
        login = ce_format(arena, "%s:%s", user ? user : "", password ? password : "");
    *header = login   ? ce_format(arena, "Authorization: Basic %s", ce_base64(arena, login))
              : token ? ce_format(arena, "Authorization: Bearer %s", token)
                      : NULL;
    return true;
}

bool ce_web_open(const struct ce_context *context, const char *url, struct ce_remote *remote,
                 struct ce_error *err)
{
    struct web *web = CE_NEW(context->arena, struct web, 1);
    const char *login = ce_address_take_login(context->arena, &url);
    *web =
        (struct web){.bucket = {.url = url, .authorize = ce_http_fixed_header, .explain = explain},
                     .mutex = PTHREAD_MUTEX_INITIALIZER};
    if (!read_credentials(context->arena, login, &web->bucket.credentials, err))
        return false;
    ce_bucket_init(context, &web->bucket);
    web->bucket.storage.write = web_write;
    web->bucket.storage.list = web_list;
    *remote = (struct ce_remote){&web->bucket.storage, ce_address_show(context->arena, url), true};
    return true;
}
