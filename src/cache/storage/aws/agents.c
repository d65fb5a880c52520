/* The providers that get keys, as JSON, from something on this machine: a program, a container's
 * agent or the instance metadata service. */
#include "cudaenv/base/environment.h"
#include "cudaenv/base/json.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "provider.h"

/* A program may wait for its user to log in. */
#define PROCESS_TIMEOUT_SECONDS 300

static const char *member(struct ce_arena *arena, const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text && *text ? ce_copy(arena, text) : NULL;
}

/* jansson's own message would quote the text, and so is not shown. */
static bool parse_keys(struct ce_arena *arena, const char *text, const char *token_name,
                       struct ce_aws_keys *keys, struct ce_error *err)
{
    json_t *answer = json_loads(text, 0, NULL);
    const json_t *version = json_object_get(answer, "Version");
    const char *expiration = member(arena, answer, "Expiration");
    *keys = (struct ce_aws_keys){.id = member(arena, answer, "AccessKeyId"),
                                 .secret = member(arena, answer, "SecretAccessKey"),
                                 .token = member(arena, answer, token_name),
                                 .expires = expiration ? ce_http_parse_time(expiration) : 0};
    bool ok = json_is_object(answer) || ce_fail(err, CE_FAILED, "its answer is not JSON");
    if (ok && version && json_integer_value(version) != 1)
        ok = ce_fail(err, CE_FAILED, "its answer has a Version other than 1");
    json_decref(answer);
    return ok && ce_aws_check_keys(keys, err);
}

bool ce_aws_fetch_from_process(const struct ce_aws_config *config,
                               const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                               struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_strings words = {0}, environment = ce_os_environment(arena);
    enum ce_dialect dialect = ce_os_traits.windows_names ? CE_DIALECT_AWS_WINDOWS : CE_DIALECT_AWS;
    if (!ce_split_words(arena, provider->command, dialect, &words))
        return ce_fail(err, CE_FAILED, "the command has a quote that is not closed");
    if (!words.count)
        return ce_fail(err, CE_FAILED, "the command is empty");
    const char *name = words.items[0];
    words.items[0] = ce_find_program(arena, &environment, name);
    /* The word may be a shell's TOKEN=secret, or a whole command in quotes. */
    int shown = (int)strcspn(name, "= \t");
    if (!words.items[0])
        return ce_fail(err, CE_FAILED, "there is no program %.*s%s", shown, name,
                       name[shown] ? "..., and the command is run without a shell" : "");
    struct ce_buf output = {0};
    struct ce_process process = {.arguments = &words,
                                 .output = &output,
                                 .shares_stderr = true,
                                 .timeout_seconds = PROCESS_TIMEOUT_SECONDS};
    int64_t seconds_left = (config->context->deadline - ce_os_ticks()) / CE_SECOND;
    if (config->context->deadline)
        process.timeout_seconds =
            (unsigned)CE_MAX(CE_MIN(seconds_left, PROCESS_TIMEOUT_SECONDS), 1);
    int status;
    bool ran = ce_os_run(&process, &status, err);
    const char *text = ce_buf_finish(&output, arena);
    if (ran && status)
        return ce_fail(err, CE_FAILED, "%s exited with status %d", name, status);
    return ran && parse_keys(arena, text, "SessionToken", keys, err);
}

/* A proxy could not reach these addresses, and must not see their answers. An agent answers at
 * once, and where there is none its address often stays silent, so the timeout is short. */
static bool ask_agent(const struct ce_context *context, const char *method, const char *url,
                      const char *header, const char **body, struct ce_error *err)
{
    struct ce_http_request request = {.method = method,
                                      .url = url,
                                      .upload = method ? "" : NULL,
                                      .no_proxy = ce_after(url, "http:") != NULL,
                                      .short_timeout = true};
    struct ce_url parts;
    if (!ce_url_parse(context->arena, url, &parts, err))
        return false;
    /* On ECS, the path is all that protects the keys. */
    request.shown_url = ce_format(context->arena, "%s://%s/...", parts.scheme, parts.host);
    if (header)
        CE_PUSH(context->arena, &request.headers, header);
    return ce_aws_request_secret(context, NULL, request, body, err);
}

bool ce_aws_fetch_from_container(const struct ce_aws_config *config,
                                 const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                                 struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    const char *file = ce_os_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"), *token, *body;
    if (file ? !ce_aws_read_token(arena, file, &token, err)
             : !ce_http_setting(arena, "AWS_CONTAINER_AUTHORIZATION_TOKEN", &token, err))
        return false;
    const char *header = token ? ce_format(arena, "Authorization: %s", token) : NULL;
    return ask_agent(config->context, NULL, provider->url, header, &body, err) &&
           parse_keys(arena, body, "Token", keys, err);
}

static const char *first_line(struct ce_arena *arena, const char *text)
{
    return ce_copy_bytes(arena, text, strcspn(text, "\r\n"));
}

bool ce_aws_fetch_from_instance(const struct ce_aws_config *config,
                                const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                                struct ce_error *err)
{
    const struct ce_context *context = config->context;
    struct ce_arena *arena = context->arena;
    const char *token_url = ce_address_join(arena, provider->url, "latest/api/token");
    const char *roles_url =
        ce_address_join(arena, provider->url, "latest/meta-data/iam/security-credentials/");
    const char *token, *roles, *body;
    if (!ask_agent(context, "PUT", token_url, "X-aws-ec2-metadata-token-ttl-seconds: 300", &token,
                   err))
        return ce_hint(err, "check that this is an EC2 instance; a container on one needs a "
                            "metadata hop limit of 2");
    const char *header = ce_format(arena, "X-aws-ec2-metadata-token: %s", first_line(arena, token));
    if (!ask_agent(context, NULL, roles_url, header, &roles, err))
        return ce_hint(err, "check that the instance has a role");
    const char *role_url = ce_address_join(arena, roles_url, first_line(arena, roles));
    return ask_agent(context, NULL, role_url, header, &body, err) &&
           parse_keys(arena, body, "Token", keys, err);
}
