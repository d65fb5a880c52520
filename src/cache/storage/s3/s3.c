/* Storage in an S3 bucket. */
#include "aws.h"
#include "cache/storage/http_objects.h"

#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct s3 {
    struct ce_bucket bucket;
    struct ce_aws aws;
    const char *root; /* the bucket's own URL */
    const char *prefix;
};

static void sign(const void *aws, const struct ce_http_request *request, struct ce_arena *arena,
                 struct ce_strings *headers)
{
    ce_aws_sign(aws, request, ce_os_now(), arena, headers);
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
    return s3->aws.key_id ? "check the credentials; reading needs s3:GetObject and s3:ListBucket, "
                            "saving also s3:PutObject"
                          : "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE";
}

/* Only the code is shown: the rest of a refusal quotes the key's name and the token. */
static void explain(const struct ce_bucket *bucket, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    const char *code = ce_xml_text(bucket->arena, reply->refusal, "Code");
    const char *hint = ce_copy(bucket->arena, hint_for((const struct s3 *)bucket, code, err));
    if (*code && !code[strspn(code, LETTERS)])
        ce_error_set(err, ce_equal(code, "NoSuchBucket") ? CE_FAILED : err->kind, "%s (%.60s)",
                     ce_copy(bucket->arena, err->message), code);
    ce_error_set_hint(err, "%s", hint);
}

static void add_page(struct ce_arena *arena, const char *xml, const char *folder,
                     struct ce_objects *objects)
{
    struct ce_strings members = ce_xml_elements(arena, xml, "Contents");
    CE_EACH (member, &members) {
        struct ce_object object = {
            .name = ce_path_inside(ce_xml_text(arena, *member, "Key"), folder),
            .modified = ce_http_parse_time(ce_xml_text(arena, *member, "LastModified"))};
        if (object.name && ce_is_object_name(object.name) &&
            ce_parse_u64(ce_xml_text(arena, *member, "Size"), &object.size))
            CE_PUSH(arena, objects, object);
    }
}

static bool s3_list(struct ce_storage *storage, const char *folder, const char *prefix,
                    struct ce_objects *objects, struct ce_error *err)
{
    const struct s3 *s3 = (const struct s3 *)storage;
    struct ce_arena *arena = s3->bucket.arena;
    folder = ce_path_join(arena, s3->prefix, folder);
    prefix = ce_percent_encode(arena, ce_format(arena, "%s/%s", folder, prefix), "");
    for (const char *token = "";;) {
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
        bool ok = ce_bucket_send(&s3->bucket, &request, err);
        const char *xml = ce_buf_finish(&page, arena),
                   *next = ce_xml_text(arena, xml, "NextContinuationToken");
        bool more = ce_equal(ce_xml_text(arena, xml, "IsTruncated"), "true");
        if (!ok)
            return false;
        if (!ce_xml_elements(arena, xml, "ListBucketResult").count ||
            (more && (!*next || ce_equal(next, token))))
            return ce_fail(err, CE_FAILED, "%s does not answer a listing as S3 does",
                           ce_address_show(arena, s3->root));
        add_page(arena, xml, folder, objects);
        if (!more)
            return true;
        token = next;
    }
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

bool ce_s3_open(const struct ce_context *context, const char *location, struct ce_remote *remote,
                struct ce_error *err)
{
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
    s3->bucket = (struct ce_bucket){.url = ce_address_join(arena, s3->root, s3->prefix),
                                    .authorize = s3->aws.key_id ? sign : NULL,
                                    .credentials = &s3->aws,
                                    .explain = explain};
    ce_bucket_init(context, &s3->bucket);
    s3->bucket.storage.list = s3_list;
    *remote = (struct ce_remote){&s3->bucket.storage, s3->bucket.url, true};
    return true;
}
