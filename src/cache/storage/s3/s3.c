/* The S3 remote: its address, its credentials, and what its errors mean. */
#include "bucket.h"

#include "cache/storage/aws/chain.h"
#include "cache/storage/aws/credentials.h"
#include "cache/storage/remote_kind.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct s3 {
    struct ce_bucket bucket;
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
    static const char *const codes[] = {"ExpiredToken", "TokenRefreshRequired", "InvalidToken",
                                        "InvalidTokenId", "InvalidAccessKeyId"};
    for (size_t i = 0; i < CE_COUNT(codes); i++)
        if (ce_equal(code, codes[i]))
            return true;
    return false;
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

static void explain(const struct ce_http_storage *server, const struct ce_http_reply *reply,
                    struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *code = error_code(&arena, reply);
    const char *hint = ce_copy(&arena, hint_for((const struct s3 *)server, code, err));
    if (*code)
        ce_error_set(err, ce_equal(code, "NoSuchBucket") ? CE_FAILED : err->kind, "%s (%.60s)",
                     ce_copy(&arena, err->message), code);
    ce_error_set_hint(err, "%s", hint);
    ce_arena_free(&arena);
}

/* AWS's certificates do not cover a host name made from a bucket with dots. */
static bool find_root(struct s3 *s3, const char *name, struct ce_error *err)
{
    struct ce_arena *arena = s3->config.context->arena;
    const char *endpoint, *host = ce_aws_host(&s3->config, "s3");
    if (!ce_aws_endpoint(&s3->config, "s3", &endpoint, err))
        return false;
    if (endpoint)
        s3->bucket.root = ce_address_join(arena, endpoint, name);
    else if (strchr(name, '.'))
        s3->bucket.root = ce_format(arena, "https://%s/%s", host, name);
    else
        s3->bucket.root = ce_format(arena, "https://%s.%s/", name, host);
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
    server->storage.list = ce_bucket_list;
    server->storage.remove_many = ce_bucket_remove_many;
    *storage = &server->storage;
    *shown = server->url;
    return true;
}

const struct ce_remote_kind ce_remote_s3 = {
    .example = "s3://bucket/prefix",
    .uses_network = true,
    .accepts = accepts,
    .open = open_remote,
};
