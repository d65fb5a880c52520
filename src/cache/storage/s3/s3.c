/* Storage in an S3 bucket. */
#include "cache/storage/http_objects.h"
#include "cache/storage/remote_kind.h"
#include "settings.h"

#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct s3 {
    struct ce_http_storage server;
    struct ce_aws aws;
    const char *root; /* the bucket's own URL */
    const char *prefix;
};

static bool sign(void *credentials, const struct ce_http_request *request, const struct ce_url *url,
                 struct ce_arena *arena, struct ce_strings *headers, struct ce_error *err)
{
    (void)err;
    const struct ce_aws *aws = credentials;
    struct ce_aws_signer signer = {aws->keys, aws->region, "s3", ce_os_now()};
    ce_aws_sign(&signer, request, url, arena, headers);
    return true;
}

static const char *hint_for(const struct s3 *s3, const char *code, const struct ce_error *err)
{
    if (ce_equal(code, "NoSuchBucket"))
        return "check the bucket's name and AWS_ENDPOINT_URL; cudaenv creates no bucket";
    if (ce_equal(code, "PermanentRedirect") || ce_equal(code, "AuthorizationHeaderMalformed"))
        return "set AWS_REGION to the bucket's region";
    if (ce_equal(code, "RequestTimeTooSkewed"))
        return "set this machine's clock";
    if (ce_equal(code, "ExpiredToken"))
        return "renew AWS_SESSION_TOKEN";
    if (err->kind != CE_DENIED)
        return err->hint;
    return s3->aws.keys.id ? "check the credentials; reading needs s3:GetObject and s3:ListBucket, "
                             "saving also s3:PutObject"
                           : "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
}

/* Only the error's code is shown, because the rest of the body quotes the key's id and the token.
 */
static void explain(const struct ce_http_storage *server, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_error ignored;
    const struct ce_xml *body;
    ce_xml_parse(&arena, reply->error_body, strlen(reply->error_body), &body, &ignored);
    const char *code = ce_xml_text(body, "Code");
    const char *hint = ce_copy(&arena, hint_for((const struct s3 *)server, code, err));
    if (*code && !code[strspn(code, LETTERS)])
        ce_error_set(err, ce_equal(code, "NoSuchBucket") ? CE_FAILED : err->kind, "%s (%.60s)",
                     ce_copy(&arena, err->message), code);
    ce_error_set_hint(err, "%s", hint);
    ce_arena_free(&arena);
}

static void add_objects(struct ce_arena *arena, const struct ce_xml *page, const char *folder,
                        struct ce_objects *objects)
{
    CE_EACH (child, &page->children) {
        const char *name = ce_path_inside(ce_xml_text(*child, "Key"), folder);
        struct ce_object object = {0};
        if (!name || !ce_object_name_is_valid(name) ||
            !ce_parse_u64(ce_xml_text(*child, "Size"), &object.size))
            continue;
        object.name = ce_copy(arena, name);
        object.modified = ce_http_parse_time(ce_xml_text(*child, "LastModified"));
        CE_PUSH(arena, objects, object);
    }
}

/* Adds the objects of one page, and moves `token` on to the next page, or to "" after the last. */
static bool read_page(const struct s3 *s3, const struct ce_buf *xml, const char *folder,
                      const char **token, struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena *arena = s3->server.arena, scratch = {0};
    const struct ce_xml *page;
    bool parsed = ce_xml_parse(&scratch, ce_buf_text(xml), xml->size, &page, err);
    bool more = ce_equal(ce_xml_text(page, "IsTruncated"), "true");
    const char *next = more ? ce_xml_text(page, "NextContinuationToken") : "";
    bool ok = parsed && ce_equal(page->name, "ListBucketResult") &&
              (!more || (*next && !ce_equal(next, *token)));
    if (ok) {
        add_objects(arena, page, folder, objects);
        *token = ce_copy(arena, next);
    } else if (parsed || err->kind == CE_INTEGRITY) {
        ce_error_set(err, CE_FAILED, "%s does not answer a listing as S3 does",
                     ce_address_show(arena, s3->root));
    }
    ce_arena_free(&scratch);
    return ok;
}

static bool s3_list(struct ce_storage *storage, const char *folder, const char *prefix,
                    struct ce_objects *objects, struct ce_error *err)
{
    const struct s3 *s3 = (const struct s3 *)storage;
    struct ce_arena *arena = s3->server.arena;
    const char *token = "";
    bool ok;
    folder = ce_path_join(arena, s3->prefix, folder);
    prefix = ce_percent_encode(arena, ce_format(arena, "%s/%s", folder, prefix), "");
    do {
        struct ce_buf page = {0};
        struct ce_http_reply reply;
        const char *from =
            *token ? ce_format(arena, "continuation-token=%s&", ce_percent_encode(arena, token, ""))
                   : "";
        struct ce_http_request request = {
            .url = ce_format(arena, "%s?%slist-type=2&prefix=%s", s3->root, from, prefix),
            .into = &page,
            .limit = CE_LISTING_LIMIT,
            .reply = &reply};
        ok = ce_http_storage_send(&s3->server, &request, err) &&
             read_page(s3, &page, folder, &token, objects, err);
        ce_buf_free(&page);
    } while (ok && *token);
    return ok;
}

/* AWS's certificates do not cover a host name made from a bucket with dots. */
static bool find_root(struct ce_arena *arena, struct s3 *s3, const char *name, struct ce_error *err)
{
    const char *endpoint = s3->aws.endpoint, *china = ce_after(s3->aws.region, "cn-") ? ".cn" : "";
    if (!endpoint) {
        const char *host = ce_format(arena, "s3.%s.amazonaws.com%s", s3->aws.region, china);
        s3->root = strchr(name, '.') ? ce_format(arena, "https://%s/%s", host, name)
                                     : ce_format(arena, "https://%s.%s/", name, host);
        return true;
    }
    if (!strstr(endpoint, "://") ||
        !ce_address_parse(arena, "AWS_ENDPOINT_URL", endpoint, &endpoint, err) ||
        !ce_address_is_remote(endpoint) || strpbrk(endpoint, "@?"))
        return ce_fail(err, CE_USAGE, "AWS_ENDPOINT_URL must be of the form https://host:port");
    s3->root = ce_address_join(arena, endpoint, name);
    return true;
}

static bool accepts(const char *address)
{
    return ce_after(address, "s3://");
}

static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **shown, struct ce_error *err)
{
    const char *location = address + strlen("s3://");
    struct ce_arena *arena = context->arena;
    struct s3 *s3 = CE_NEW(arena, struct s3, 1);
    const char *name = ce_copy_bytes(arena, location, strcspn(location, "/"));
    struct ce_strings folders = ce_words(arena, location + strlen(name), "/");
    s3->prefix = ce_join(arena, &folders, "/");
    if (!*name || *name == '.' || name[strspn(name, LETTERS "0123456789.-_")] ||
        (*s3->prefix && !ce_path_is_plain(s3->prefix)))
        return ce_fail(err, CE_USAGE, "an S3 remote must be of the form s3://bucket/prefix");
    if (!ce_aws_load(arena, &s3->aws, err) || !find_root(arena, s3, name, err))
        return false;
    s3->server = (struct ce_http_storage){.url = ce_address_join(arena, s3->root, s3->prefix),
                                          .authorize = s3->aws.keys.id ? sign : NULL,
                                          .credentials = &s3->aws,
                                          .explain = explain};
    ce_http_storage_init(context, &s3->server);
    s3->server.storage.list = s3_list;
    *storage = &s3->server.storage;
    *shown = s3->server.url;
    return true;
}

const struct ce_remote_kind ce_remote_s3 = {
    .example = "s3://bucket/prefix",
    .uses_network = true,
    .accepts = accepts,
    .open = open_remote,
};
