/* The S3 remote: the operations on a bucket that go beyond plain HTTP, and its address, its
 * credentials and what its errors mean. */
#include "cache/storage/aws/chain.h"
#include "cache/storage/aws/provider.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "http_objects.h"
#include "remote.h"
#include "storage.h"

#include <openssl/evp.h>

/* The most objects that one DeleteObjects may name. */
#define DELETE_BATCH 1000

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct bucket {
    struct ce_http_storage server;
    const char *root;   /* the bucket's own URL */
    const char *prefix; /* the folder in it that holds the cache, or "" */
};

static void add_objects(struct ce_arena *arena, const struct ce_xml *page, const char *folder,
                        struct ce_objects *objects)
{
    CE_EACH (child, &page->children) {
        const char *name = ce_path_inside(ce_xml_text(*child, "Key"), folder);
        struct ce_object object = {0};
        if (!name || !ce_object_name_is_ours(ce_path_name(folder), name) ||
            !ce_parse_u64(ce_xml_text(*child, "Size"), &object.size))
            continue;
        object.name = ce_copy(arena, name);
        object.modified = ce_http_parse_time(ce_xml_text(*child, "LastModified"));
        CE_PUSH(arena, objects, object);
    }
}

/* Adds the objects of one page, and moves `token` on to the next page, or to "" after the last. */
static bool read_page(const struct bucket *bucket, const struct ce_buf *xml, const char *folder,
                      const char **token, struct ce_objects *objects, struct ce_error *err)
{
    struct ce_arena *arena = bucket->server.arena, scratch = {0};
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
                     ce_address_show(arena, bucket->root));
    }
    ce_arena_free(&scratch);
    return ok;
}

static bool bucket_list(struct ce_storage *storage, const char *folder, const char *prefix,
                        struct ce_objects *objects, struct ce_error *err)
{
    struct bucket *bucket = (struct bucket *)storage;
    struct ce_arena *arena = bucket->server.arena;
    const char *token = "";
    bool ok;
    folder = ce_path_join(arena, bucket->prefix, folder);
    prefix = ce_percent_encode(arena, ce_format(arena, "%s/%s", folder, prefix), "");
    do {
        struct ce_buf page = {0};
        struct ce_http_reply reply;
        const char *from =
            *token ? ce_format(arena, "continuation-token=%s&", ce_percent_encode(arena, token, ""))
                   : "";
        struct ce_http_request request = {
            .url = ce_format(arena, "%s?%slist-type=2&prefix=%s", bucket->root, from, prefix),
            .into = &page,
            .limit = CE_LISTING_LIMIT,
            .reply = &reply};
        ok = ce_http_storage_send(&bucket->server, &request, err) &&
             read_page(bucket, &page, folder, &token, objects, err);
        ce_buf_free(&page);
    } while (ok && *token);
    return ok;
}

static void add_escaped(struct ce_buf *xml, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>\r\n\t", *text))
            ce_buf_format(xml, "&#%d;", *text);
        else
            ce_buf_add_char(xml, *text);
    }
}

/* DeleteObjects demands this header. Returns NULL where OpenSSL refuses MD5, as in FIPS mode. */
static const char *md5_header(struct ce_arena *arena, const struct ce_buf *body)
{
    unsigned char digest[16], text[25];
    if (!EVP_Digest(body->data, body->size, digest, NULL, EVP_md5(), NULL))
        return NULL;
    EVP_EncodeBlock(text, digest, sizeof digest);
    return ce_format(arena, "Content-MD5: %s", (const char *)text);
}

/* Returns whether the server says that it has deleted all of them. */
static bool delete_batch(struct bucket *bucket, const char **names, size_t count)
{
    struct ce_arena arena = {0};
    struct ce_buf question = {0}, answer = {0};
    ce_buf_add(&question, "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">"
                          "<Quiet>true</Quiet>");
    for (size_t i = 0; i < count; i++) {
        ce_buf_add(&question, "<Object><Key>");
        add_escaped(&question, ce_path_join(&arena, bucket->prefix, names[i]));
        ce_buf_add(&question, "</Key></Object>");
    }
    ce_buf_add(&question, "</Delete>");
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "POST",
                                      .url = ce_format(&arena, "%s?delete=", bucket->root),
                                      .upload = question.data,
                                      .upload_size = question.size,
                                      .into = &answer,
                                      .limit = CE_LISTING_LIMIT,
                                      .reply = &reply};
    const char *checksum = md5_header(&arena, &question);
    CE_PUSH(&arena, &request.headers, "Content-Type: application/xml");
    CE_PUSH(&arena, &request.headers, checksum);
    const struct ce_xml *result;
    struct ce_error ignored;
    bool deleted = checksum && ce_http_storage_send(&bucket->server, &request, &ignored) &&
                   ce_xml_parse(&arena, ce_buf_text(&answer), answer.size, &result, &ignored) &&
                   ce_equal(result->name, "DeleteResult") && !*ce_xml_text(result, "Code");
    ce_buf_free(&question);
    ce_buf_free(&answer);
    ce_arena_free(&arena);
    return deleted;
}

/* Not every server has DeleteObjects. Whatever goes wrong with it, single requests take over, and
 * they report the cause if there is one. */
static bool bucket_remove_many(struct ce_storage *storage, const struct ce_strings *names,
                               struct ce_error *err)
{
    struct ce_strings rest = {.items = names->items, .count = names->count};
    while (rest.count > 1) {
        size_t count = CE_MIN(rest.count, DELETE_BATCH);
        if (!delete_batch((struct bucket *)storage, rest.items, count))
            break;
        rest.items += count;
        rest.count -= count;
    }
    return ce_storage_remove_each(storage, &rest, err);
}

struct s3 {
    struct bucket bucket;
    struct ce_aws_config config;
    struct ce_aws_credentials *credentials; /* NULL for anonymous requests */
};

static bool sign(void *user, const struct ce_http_request *request, const struct ce_url *url,
                 struct ce_arena *arena, struct ce_strings *headers, struct ce_error *err)
{
    const struct s3 *s3 = user;
    struct ce_aws_signer signer = {.region = s3->config.region, .service = "s3"};
    if (!s3->credentials)
        return true;
    if (!ce_aws_credentials_get(s3->credentials, &signer.keys, err))
        return false;
    signer.now = ce_os_now();
    ce_aws_sign(&signer, request, url, arena, headers);
    return true;
}

/* Returns the code in an error's body, or "". The rest of it quotes the key's id and the token. */
static const char *error_code(struct ce_arena *arena, const struct ce_http_reply *reply)
{
    struct ce_error ignored;
    const struct ce_xml *body;
    ce_xml_parse(arena, reply->error_body, strlen(reply->error_body), &body, &ignored);
    const char *code = ce_xml_text(body, "Code");
    return code[strspn(code, LETTERS)] ? "" : code;
}

/* AWS has the first three codes for temporary keys that have ended, and MinIO the last two. */
static bool blames_keys(const char *code)
{
    return CE_IS_ONE_OF(code, "ExpiredToken", "TokenRefreshRequired", "InvalidToken",
                        "InvalidTokenId", "InvalidAccessKeyId");
}

/* RequestTimeout, which comes as a 400, means that an upload was silent for too long. */
static bool should_retry(void *user, const struct ce_http_reply *reply, bool usually)
{
    const struct s3 *s3 = user;
    if (reply->status != 400 && reply->status != 403)
        return usually;
    struct ce_arena arena = {0};
    const char *code = error_code(&arena, reply);
    bool retry = ce_equal(code, "RequestTimeout") ||
                 (s3->credentials && blames_keys(code) &&
                  ce_aws_credentials_refused(s3->credentials, reply->sent_at));
    ce_arena_free(&arena);
    return retry;
}

static const char *hint_for(const struct s3 *s3, const char *code, const struct ce_error *err)
{
    if (ce_equal(code, "NoSuchBucket"))
        return "check the bucket's name and AWS_ENDPOINT_URL; cudaenv creates no bucket";
    if (ce_equal(code, "PermanentRedirect") || ce_equal(code, "AuthorizationHeaderMalformed"))
        return "set AWS_REGION to the bucket's region";
    if (ce_equal(code, "PathStyleRequestNotAllowed") ||
        ce_equal(code, "SecondLevelDomainForbidden") || ce_equal(code, "PathStyleDomainForbidden"))
        return "run 'aws configure set s3.addressing_style virtual', or write that into the AWS "
               "profile; see cudaenv-remotes(7)";
    if (ce_equal(code, "RequestTimeTooSkewed"))
        return "set this machine's clock";
    if (ce_equal(code, "ExpiredToken"))
        return "renew AWS_SESSION_TOKEN, or use credentials that cudaenv can renew itself; see "
               "cudaenv-remotes(7)";
    if (err->kind != CE_DENIED)
        return err->hint;
    if (s3->credentials)
        return "check the credentials; reading needs s3:GetObject and s3:ListBucket, saving also "
               "s3:PutObject, and removing s3:DeleteObject";
    return "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE or AWS_ROLE_ARN; for an "
           "EC2 instance's role, set CUDAENV_AWS_INSTANCE_ROLE=1";
}

static void explain(struct ce_http_storage *server, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *code = error_code(&arena, reply);
    const struct s3 *s3 = (const struct s3 *)server;
    const char *hint = ce_copy(&arena, hint_for(s3, code, err));
    if (err->kind == CE_DENIED && *code && !ce_equal(code, "AccessDenied")) {
        server->storage.refuses_login = true;
        if (s3->credentials)
            ce_aws_credentials_refused(s3->credentials, reply->sent_at);
    }
    if (*code)
        ce_error_set(err, ce_equal(code, "NoSuchBucket") ? CE_FAILED : err->kind, "%s (%.60s)",
                     ce_copy(&arena, err->message), code);
    ce_error_set_hint(err, "%s", hint);
    ce_arena_free(&arena);
}

/* Certificates do not cover a host name made from a bucket with dots. */
static bool fits_host(const char *bucket, const struct ce_url *server)
{
    bool is_address = *server->host == '[' || !server->host[strspn(server->host, "0123456789.:")];
    return !is_address && !bucket[strspn(bucket, "abcdefghijklmnopqrstuvwxyz0123456789-.")] &&
           !(strchr(bucket, '.') && ce_equal(server->scheme, "https"));
}

/* AWS gets the bucket's name in the host name and other servers in the path, unless the profile
 * says otherwise. */
static bool find_root(struct s3 *s3, const char *name, struct ce_error *err)
{
    const struct ce_aws_config *config = &s3->config;
    struct ce_arena *arena = config->context->arena;
    const char *endpoint,
        *style = ce_aws_config_get(config, config->profile, "s3.addressing_style");
    struct ce_url url;
    if (!ce_aws_endpoint(config, "s3", &endpoint, err))
        return false;
    if (!style || ce_equal(style, "auto"))
        style = endpoint ? "path" : "virtual";
    if (!ce_equal(style, "path") && !ce_equal(style, "virtual"))
        return ce_fail(err, CE_FAILED,
                       "addressing_style in the AWS profile '%s' must be auto, path or virtual",
                       config->profile);
    if (!endpoint)
        endpoint = ce_format(arena, "https://%s", ce_aws_host(config, "s3"));
    if (!ce_url_parse(arena, endpoint, &url, err))
        return false;
    s3->bucket.root = ce_address_join(arena, endpoint, name);
    if (ce_equal(style, "virtual") && fits_host(name, &url)) {
        url.host = ce_format(arena, "%s.%s", name, url.host);
        s3->bucket.root = ce_url_text(arena, &url);
    }
    return true;
}

static bool accepts(const char *address)
{
    return ce_after(address, "s3://");
}

static bool open_remote(const struct ce_context *context, const char *address,
                        struct ce_storage **storage, const char **shown, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    struct s3 *s3 = CE_NEW(arena, struct s3, 1);
    const char *location = address + strlen("s3://");
    const char *name = ce_copy_bytes(arena, location, strcspn(location, "/"));
    struct ce_strings folders = ce_words(arena, location + strlen(name), "/");
    const char *prefix = s3->bucket.prefix = ce_join(arena, &folders, "/");
    if (!*name || *name == '.' || name[strspn(name, LETTERS "0123456789.-_")] ||
        (*prefix && !ce_path_is_plain(prefix)))
        return ce_fail(err, CE_USAGE, "an S3 remote must be of the form s3://bucket/prefix");
    const struct ce_aws_provider *provider;
    if (!ce_aws_config_load(context, &s3->config, err) ||
        !ce_aws_choose_provider(&s3->config, &provider, err) || !find_root(s3, name, err))
        return false;
    s3->credentials = provider ? ce_aws_credentials_new(&s3->config, provider) : NULL;

    struct ce_http_storage *server = &s3->bucket.server;
    *server = (struct ce_http_storage){.url = ce_address_join(arena, s3->bucket.root, prefix),
                                       .ca_file = s3->config.ca_bundle,
                                       .authorize = sign,
                                       .should_retry = should_retry,
                                       .credentials = s3,
                                       .explain = explain};
    ce_http_storage_init(context, server);
    server->storage.list = bucket_list;
    server->storage.remove_many = bucket_remove_many;
    *storage = &server->storage;
    *shown = server->url;
    return true;
}

const struct ce_remote_kind ce_remote_s3 = {
    .example = "s3://bucket/prefix",
    .uses_network = true,
    .variables = "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL AWS_PROFILE AWS_DEFAULT_PROFILE "
                 "AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE",
    .accepts = accepts,
    .open = open_remote,
};
