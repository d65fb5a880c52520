/* The providers that get a role's keys from AWS's Security Token Service. */
#include "cudaenv/base/json.h"
#include "cudaenv/base/xml.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "provider.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static const char *add_field(struct ce_arena *arena, const char *form, const char *name,
                             const char *value)
{
    if (!value)
        return form;
    return ce_format(arena, "%s&%s=%s", form, name, ce_percent_encode(arena, value, ""));
}

static const char *form_for(struct ce_arena *arena, const char *action,
                            const struct ce_aws_role *role)
{
    const char *form = ce_format(arena, "Action=%s&Version=2011-06-15", action);
    form = add_field(arena, form, "RoleArn", role->arn);
    form = add_field(arena, form, "RoleSessionName",
                     role->session_name ? role->session_name : "cudaenv");
    return add_field(arena, form, "DurationSeconds", role->duration_seconds);
}

static bool sign(void *credentials, const struct ce_http_request *request, const struct ce_url *url,
                 struct ce_arena *arena, struct ce_strings *headers, struct ce_error *err)
{
    (void)err;
    struct ce_aws_signer *signer = credentials;
    signer->now = ce_os_now();
    ce_aws_sign(signer, request, url, arena, headers);
    return true;
}

/* STS reports these passing faults with the status 400. */
static bool should_retry(void *credentials, const struct ce_http_reply *reply, bool usually)
{
    (void)credentials;
    return usually || strstr(reply->error_body, "<Code>IDPCommunicationError<") ||
           strstr(reply->error_body, "<Code>Throttling<");
}

/* Only the error's code is shown, because its message may quote the token. */
static bool explain(struct ce_arena *arena, const struct ce_http_reply *reply, struct ce_error *err)
{
    const struct ce_xml *body;
    struct ce_error ignored;
    ce_xml_parse(arena, reply->error_body, strlen(reply->error_body), &body, &ignored);
    const char *code = ce_xml_text(body, "Code");
    if (err->kind == CE_INTERRUPTED || !*code || code[strspn(code, LETTERS)])
        return false;
    ce_error_set(err, err->kind, "%s (%.60s)", ce_copy(arena, err->message), code);
    return ce_hint(err, "check the role's name and its trust policy, and that the token or keys "
                        "have not expired");
}

static const char *text_or_null(const struct ce_xml *parent, const char *name)
{
    const char *text = ce_xml_text(parent, name);
    return *text ? text : NULL;
}

/* `signer` is NULL for a call that needs no keys. */
static bool call(const struct ce_aws_config *config, const char *form, struct ce_aws_signer *signer,
                 struct ce_aws_keys *keys, struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_http_reply reply;
    struct ce_http_request request = {.method = "POST",
                                      .authorize = signer ? sign : NULL,
                                      .should_retry = should_retry,
                                      .credentials = signer,
                                      .upload = form,
                                      .upload_size = strlen(form),
                                      .reply = &reply};
    CE_PUSH(arena, &request.headers, "Content-Type: application/x-www-form-urlencoded");
    if (!ce_aws_endpoint(config, "sts", &request.url, err))
        return false;
    if (!request.url)
        request.url = ce_format(arena, "https://%s/", ce_aws_host(config, "sts"));
    const char *body;
    const struct ce_xml *answer;
    if (!ce_aws_request_secret(config->context, config->ca_bundle, request, &body, err))
        return explain(arena, &reply, err);
    if (!ce_xml_parse(arena, body, strlen(body), &answer, err))
        return false;
    *keys = (struct ce_aws_keys){.id = text_or_null(answer, "AccessKeyId"),
                                 .secret = text_or_null(answer, "SecretAccessKey"),
                                 .token = text_or_null(answer, "SessionToken"),
                                 .expires = ce_http_parse_time(ce_xml_text(answer, "Expiration"))};
    return ce_aws_check_keys(keys, err);
}

/* The token lasts only minutes, so each renewal of the keys asks for a new one. */
static bool request_github_token(const struct ce_context *context, const char *url,
                                 const char **token, struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    const char *bearer, *body;
    if (!ce_http_setting(arena, "ACTIONS_ID_TOKEN_REQUEST_TOKEN", &bearer, err))
        return false;
    if (!bearer)
        return ce_fail(err, CE_FAILED, "ACTIONS_ID_TOKEN_REQUEST_TOKEN is not set");
    struct ce_http_request request = {.url = ce_format(arena, "%s%caudience=sts.amazonaws.com", url,
                                                       strchr(url, '?') ? '&' : '?'),
                                      .shown_url = "the job's OIDC token"};
    CE_PUSH(arena, &request.headers, ce_format(arena, "Authorization: Bearer %s", bearer));
    if (!ce_aws_request_secret(context, NULL, request, &body, err))
        return false;
    json_t *answer = json_loads(body, 0, NULL);
    const char *value = json_string_value(json_object_get(answer, "value"));
    *token = value ? ce_copy(arena, value) : NULL;
    json_decref(answer);
    return *token || ce_fail(err, CE_FAILED, "the runner's answer holds no OIDC token");
}

bool ce_aws_fetch_web_identity(const struct ce_aws_config *config,
                               const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                               struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    const char *token;
    if (provider->token_file ? !ce_aws_read_token(arena, provider->token_file, &token, err)
                             : !request_github_token(config->context, provider->url, &token, err))
        return false;
    const char *form = form_for(arena, "AssumeRoleWithWebIdentity", &provider->role);
    return call(config, add_field(arena, form, "WebIdentityToken", token), NULL, keys, err);
}

bool ce_aws_fetch_assumed_role(const struct ce_aws_config *config,
                               const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                               struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_aws_signer signer = {.region = config->region, .service = "sts"};
    if (!provider->source->fetch(config, provider->source, &signer.keys, err))
        return ce_wrap(err, "%s", provider->source->name);
    const char *form = form_for(arena, "AssumeRole", &provider->role);
    return call(config, add_field(arena, form, "ExternalId", provider->role.external_id), &signer,
                keys, err);
}
