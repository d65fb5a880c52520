#include "chain.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#define ECS_AGENT "169.254.170.2"
#define INSTANCE_METADATA "http://169.254.169.254"
/* Profiles that name each other as their source_profile end at this depth. */
#define ROLE_DEPTH_LIMIT 8

/* Each step of the chain sets `found` if its settings are there, and otherwise leaves it NULL. */
typedef bool chain_step(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                        struct ce_error *err);

static bool use(const struct ce_aws_config *config, struct ce_aws_provider provider,
                const struct ce_aws_provider **found)
{
    struct ce_aws_provider *copy = CE_NEW(config->context->arena, struct ce_aws_provider, 1);
    *copy = provider;
    *found = copy;
    return true;
}

static bool fetch_fixed_keys(const struct ce_aws_config *config,
                             const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                             struct ce_error *err)
{
    (void)config, (void)err;
    *keys = provider->keys;
    return true;
}

/* `id_name` and `secret_name` say where the two come from. */
static bool use_keys(const struct ce_aws_config *config, const char *name, const char *id_name,
                     const char *secret_name, struct ce_aws_keys keys,
                     const struct ce_aws_provider **found, struct ce_error *err)
{
    if (!keys.id)
        return true;
    if (!keys.secret)
        return ce_fail(err, CE_FAILED, "%s has %s, but no %s", name, id_name, secret_name);
    if (strpbrk(keys.id, " \t\"',/"))
        return ce_fail(err, CE_FAILED, "%s has an %s with a space, a quote, a comma or a slash",
                       name, id_name);
    return use(config,
               (struct ce_aws_provider){.name = name, .fetch = fetch_fixed_keys, .keys = keys},
               found);
}

static bool from_variables(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                           struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_aws_keys keys = {0};
    return ce_http_setting(arena, "AWS_ACCESS_KEY_ID", &keys.id, err) &&
           ce_http_setting(arena, "AWS_SECRET_ACCESS_KEY", &keys.secret, err) &&
           ce_http_setting(arena, "AWS_SECURITY_TOKEN", &keys.token, err) &&
           (keys.token || ce_http_setting(arena, "AWS_SESSION_TOKEN", &keys.token, err)) &&
           use_keys(config, "the environment", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", keys,
                    found, err);
}

static struct ce_aws_role role_in(const struct ce_aws_config *config, const char *profile)
{
    return (struct ce_aws_role){ce_aws_config_get(config, profile, "role_arn"),
                                ce_aws_config_get(config, profile, "role_session_name"),
                                ce_aws_config_get(config, profile, "external_id"),
                                ce_aws_config_get(config, profile, "duration_seconds")};
}

static const char *variable_or(const struct ce_aws_config *config, const char *name,
                               const char *setting)
{
    const char *value = ce_os_variable(name);
    return value ? ce_trim(config->context->arena, value) : setting;
}

/* With `variables`, each of those comes before the same setting of the profile. */
static bool from_token_file(const struct ce_aws_config *config, const char *profile, bool variables,
                            const struct ce_aws_provider **found, struct ce_error *err)
{
    struct ce_aws_provider provider = {
        .name = "web identity",
        .fetch = ce_aws_fetch_web_identity,
        .role = role_in(config, profile),
        .token_file = ce_aws_config_get(config, profile, "web_identity_token_file")};
    if (variables) {
        provider.token_file =
            variable_or(config, "AWS_WEB_IDENTITY_TOKEN_FILE", provider.token_file);
        provider.role.arn = variable_or(config, "AWS_ROLE_ARN", provider.role.arn);
        provider.role.session_name =
            variable_or(config, "AWS_ROLE_SESSION_NAME", provider.role.session_name);
    }
    if (!provider.token_file)
        return true;
    return provider.role.arn
               ? use(config, provider, found)
               : ce_fail(err, CE_FAILED,
                         "a web identity's token file is set, but AWS_ROLE_ARN is not, and the "
                         "profile '%s' has no role_arn",
                         profile);
}

/* AWS's own tools lack this step, so it comes after all that they would take from a profile. */
static bool from_github(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                        struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_aws_provider provider = {.name = "web identity", .fetch = ce_aws_fetch_web_identity};
    if (!ce_http_setting(arena, "AWS_ROLE_ARN", &provider.role.arn, err) ||
        !ce_http_setting(arena, "AWS_ROLE_SESSION_NAME", &provider.role.session_name, err) ||
        !ce_http_setting(arena, "ACTIONS_ID_TOKEN_REQUEST_URL", &provider.url, err))
        return false;
    return !provider.role.arn || !provider.url || use(config, provider, found);
}

/* These are the hosts that AWS's own tools trust without TLS: loopback, ECS's agent and EKS's. */
static bool is_local_agent(struct ce_arena *arena, const char *host_and_port)
{
    size_t size =
        *host_and_port == '[' ? strcspn(host_and_port, "]") + 1 : strcspn(host_and_port, ":");
    const char *host = ce_lower(arena, ce_copy_bytes(arena, host_and_port, size));
    if (CE_IS_ONE_OF(host, "localhost", "[::1]", ECS_AGENT, "169.254.170.23", "[fd00:ec2::23]"))
        return true;
    return ce_after(host, "127.") && !host[strspn(host, "0123456789.")];
}

static bool from_container(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                           struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_aws_provider provider = {.name = "the container's agent",
                                       .fetch = ce_aws_fetch_from_container};
    const char *relative;
    struct ce_url url;
    if (!ce_http_setting(arena, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", &relative, err) ||
        !ce_http_setting(arena, "AWS_CONTAINER_CREDENTIALS_FULL_URI", &provider.url, err))
        return false;
    if (relative)
        provider.url =
            ce_format(arena, "http://" ECS_AGENT "/%s", relative + strspn(relative, "/"));
    if (!provider.url)
        return true;
    if (!ce_url_parse(arena, provider.url, &url, err))
        return ce_wrap(err, "AWS_CONTAINER_CREDENTIALS_%s_URI", relative ? "RELATIVE" : "FULL");
    if (ce_equal(url.scheme, "https") || is_local_agent(arena, url.host))
        return use(config, provider, found);
    return ce_fail(err, CE_FAILED,
                   "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name loopback or the "
                   "agent of ECS or EKS");
}

static bool from_instance(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                          struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_aws_provider provider = {.name = "the instance's role",
                                       .fetch = ce_aws_fetch_from_instance};
    const char *disabled = ce_os_variable("AWS_EC2_METADATA_DISABLED");
    uint64_t wanted = 0;
    if (!ce_number_setting("CUDAENV_AWS_INSTANCE_ROLE", 0, 1, &wanted, err) ||
        !ce_http_setting(arena, "AWS_EC2_METADATA_SERVICE_ENDPOINT", &provider.url, err))
        return false;
    if (!wanted)
        return true;
    if (disabled && ce_equal(ce_lower(arena, disabled), "true"))
        return ce_fail(err, CE_FAILED,
                       "CUDAENV_AWS_INSTANCE_ROLE is 1, but AWS_EC2_METADATA_DISABLED is true");
    if (!provider.url)
        provider.url = ce_aws_config_get(config, config->profile, "ec2_metadata_service_endpoint");
    if (!provider.url)
        provider.url = INSTANCE_METADATA;
    return use(config, provider, found);
}

static bool from_credential_source(const struct ce_aws_config *config, const char *name,
                                   const struct ce_aws_provider **found, struct ce_error *err)
{
    static const struct {
        const char *name;
        chain_step *step;
        const char *needs;
    } sources[] = {
        {"Environment", from_variables, "AWS_ACCESS_KEY_ID"},
        {"EcsContainer", from_container, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"},
        {"Ec2InstanceMetadata", from_instance, "CUDAENV_AWS_INSTANCE_ROLE=1"},
    };
    for (size_t i = 0; i < CE_COUNT(sources); i++)
        if (ce_equal(name, sources[i].name))
            return sources[i].step(config, found, err) &&
                   (*found || ce_fail(err, CE_FAILED, "the credential_source %s needs %s", name,
                                      sources[i].needs));
    return ce_fail(err, CE_FAILED, "'%s' is not a credential_source", name);
}

static bool fail_unsupported(const char *profile, const char *feature, struct ce_error *err)
{
    ce_error_set(err, CE_FAILED, "the AWS profile '%s' uses %s, which cudaenv cannot", profile,
                 feature);
    return ce_hint(err,
                   "use another profile with the line: credential_process = aws configure "
                   "export-credentials --profile %s",
                   profile);
}

static bool fail_without_keys(const struct ce_aws_config *config, const char *profile,
                              struct ce_error *err)
{
    ce_error_set(err, CE_FAILED, "the AWS profile '%s' %s", profile,
                 ce_strings_has(&config->sections, profile) ? "has no access key"
                                                            : "does not exist");
    return ce_hint(err, "check ~/.aws/credentials and ~/.aws/config, or the files that "
                        "AWS_SHARED_CREDENTIALS_FILE and AWS_CONFIG_FILE name");
}

static bool from_keys_in(const struct ce_aws_config *config, enum ce_aws_file file,
                         const char *profile, const struct ce_aws_provider **found,
                         struct ce_error *err)
{
    struct ce_aws_keys keys = {
        .id = ce_aws_config_get_in(config, file, profile, "aws_access_key_id"),
        .secret = ce_aws_config_get_in(config, file, profile, "aws_secret_access_key"),
        .token = ce_aws_config_get_in(config, file, profile, "aws_security_token")};
    if (!keys.token)
        keys.token = ce_aws_config_get_in(config, file, profile, "aws_session_token");
    const char *name = ce_format(config->context->arena, "the profile '%s' in AWS's %s file",
                                 profile, file == CE_AWS_CONFIG_FILE ? "config" : "credentials");
    return use_keys(config, name, "aws_access_key_id", "aws_secret_access_key", keys, found, err);
}

/* Takes what a profile has besides a role that is assumed with other keys. */
static bool from_profile_itself(const struct ce_aws_config *config, const char *profile,
                                bool variables, const struct ce_aws_provider **found,
                                struct ce_error *err)
{
    struct ce_aws_provider process = {
        .name = ce_format(config->context->arena, "the credential_process of the profile '%s'",
                          profile),
        .fetch = ce_aws_fetch_from_process,
        .command = ce_aws_config_get(config, profile, "credential_process")};
    if (!from_token_file(config, profile, variables, found, err) ||
        (!*found && !from_keys_in(config, CE_AWS_CREDENTIALS_FILE, profile, found, err)))
        return false;
    if (!*found && process.command)
        use(config, process, found);
    if (!*found && !from_keys_in(config, CE_AWS_CONFIG_FILE, profile, found, err))
        return false;
    if (*found)
        return true;
    if (ce_aws_config_get(config, profile, "sso_session") ||
        ce_aws_config_get(config, profile, "sso_start_url"))
        return fail_unsupported(profile, "single sign-on", err);
    if (ce_aws_config_get(config, profile, "login_session"))
        return fail_unsupported(profile, "a console login", err);
    return true;
}

/* A source profile that has both keys and a role gives its keys. */
static bool from_named_profile(const struct ce_aws_config *config, const char *profile,
                               unsigned depth, const struct ce_aws_provider **found,
                               struct ce_error *err)
{
    const char *source_profile = ce_aws_config_get(config, profile, "source_profile");
    const char *credential_source = ce_aws_config_get(config, profile, "credential_source");
    struct ce_aws_provider provider = {
        .name = ce_format(config->context->arena, "the role of the profile '%s'", profile),
        .fetch = ce_aws_fetch_assumed_role,
        .role = role_in(config, profile)};
    if (!provider.role.arn || ce_aws_config_get(config, profile, "web_identity_token_file") ||
        (depth && ce_aws_config_get(config, profile, "aws_access_key_id")))
        return from_profile_itself(config, profile, !depth, found, err) &&
               (*found || (!source_profile && !credential_source) ||
                ce_fail(err, CE_FAILED, "the AWS profile '%s' has a source, but no role_arn",
                        profile));
    if (!source_profile == !credential_source)
        return ce_fail(err, CE_FAILED,
                       "the role_arn of the AWS profile '%s' needs exactly one of source_profile, "
                       "credential_source and web_identity_token_file",
                       profile);
    if (ce_aws_config_get(config, profile, "mfa_serial"))
        return fail_unsupported(profile, "multi-factor authentication", err);
    if (credential_source)
        return from_credential_source(config, credential_source, &provider.source, err) &&
               use(config, provider, found);
    if (depth == ROLE_DEPTH_LIMIT)
        return ce_fail(err, CE_FAILED,
                       "the AWS profile '%s' leads through more than %d source profiles",
                       config->profile, ROLE_DEPTH_LIMIT);
    if (ce_equal(source_profile, profile)
            ? !from_profile_itself(config, profile, false, &provider.source, err)
            : !from_named_profile(config, source_profile, depth + 1, &provider.source, err))
        return false;
    return provider.source ? use(config, provider, found)
                           : fail_without_keys(config, source_profile, err);
}

static bool from_profile(const struct ce_aws_config *config, const struct ce_aws_provider **found,
                         struct ce_error *err)
{
    if (config->profile_named && !ce_strings_has(&config->sections, config->profile))
        return fail_without_keys(config, config->profile, err);
    return from_named_profile(config, config->profile, 0, found, err);
}

bool ce_aws_choose_provider(const struct ce_aws_config *config,
                            const struct ce_aws_provider **provider, struct ce_error *err)
{
    static chain_step *const chain[] = {from_variables, from_profile, from_github, from_container,
                                        from_instance};
    /* Each of these is of use only beside another setting, which must be missing. */
    static const char *const leftovers[] = {"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                            "AWS_CONTAINER_AUTHORIZATION_TOKEN",
                                            "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"};
    *provider = NULL;
    for (size_t i = 0; i < CE_COUNT(chain); i++) {
        /* A job may lack a secret through no fault of its command, so this is no usage error. */
        if (!chain[i](config, provider, err)) {
            err->kind = CE_FAILED;
            return false;
        }
        if (*provider)
            return true;
    }
    if (ce_os_variable("AWS_ROLE_ARN")) {
        ce_error_set(err, CE_FAILED, "AWS_ROLE_ARN is set, but there is no web identity token");
        return ce_hint(err, "set AWS_WEB_IDENTITY_TOKEN_FILE; on GitHub, give the job the "
                            "permission 'id-token: write'");
    }
    if (ce_aws_config_get(config, config->profile, "aws_secret_access_key"))
        return ce_fail(err, CE_FAILED,
                       "the AWS profile '%s' has aws_secret_access_key, but no aws_access_key_id",
                       config->profile);
    for (size_t i = 0; i < CE_COUNT(leftovers); i++)
        if (ce_os_variable(leftovers[i]))
            return ce_fail(err, CE_FAILED, "%s is set, but the rest of those credentials is not",
                           leftovers[i]);
    if (config->names_no_file)
        return ce_fail(err, CE_FAILED, "%s names no file, and there are no other AWS credentials",
                       config->names_no_file);
    if (ce_aws_config_get(config, "", "aws_access_key_id"))
        return ce_fail(err, CE_FAILED, "the AWS keys need a line such as [default] above them");
    return !config->profile_named || fail_without_keys(config, config->profile, err);
}
