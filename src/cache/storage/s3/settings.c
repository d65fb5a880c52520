#include "settings.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/user_file.h"
#include "cudaenv/base/variables.h"
#include "cudaenv/core/text.h"

struct profile {
    const char *name;
    bool found;
    struct ce_strings settings; /* name=value */
};

static bool is_heading_of(struct ce_arena *arena, const char *line, const char *profile)
{
    const char *name = ce_trim(arena, ce_copy_bytes(arena, line + 1, strcspn(line + 1, "]")));
    const char *rest = ce_after(name, "profile ");
    return ce_equal(rest ? ce_trim(arena, rest) : name, profile);
}

static bool read_file(struct ce_arena *arena, const char *variable, const char *usual,
                      struct profile *profile, struct ce_error *err)
{
    const char *path = ce_os_variable(variable), *user = ce_os_user_folder(arena);
    struct ce_strings lines = {0};
    bool inside = false;
    if (!path && user)
        path = ce_path_join(arena, user, usual);
    /* AWS_CONFIG_FILE=/dev/null is the usual way to say "none". */
    if (path && ce_type_of(path) == CE_REGULAR &&
        !ce_user_file_read(arena, path, CE_MIB, &lines, err))
        return false;
    CE_EACH (each, &lines) {
        const char *line = ce_trim(arena, *each), *equals = strchr(line, '=');
        if (*line == '[')
            profile->found |= inside = is_heading_of(arena, line, profile->name);
        else if (inside && equals && equals[1] && *line != '#' && *line != ';')
            ce_variables_set(
                arena, &profile->settings,
                ce_lower(arena,
                         ce_trim(arena, ce_copy_bytes(arena, line, (size_t)(equals - line)))),
                ce_trim(arena, equals + 1));
    }
    return true;
}

/* The first of the variables that is set, and else the profile's setting. */
static bool choose(struct ce_arena *arena, const char *variables, const struct profile *profile,
                   const char *setting, const char **value, struct ce_error *err)
{
    struct ce_strings names = ce_words(arena, variables, " ");
    *value = NULL;
    CE_EACH (name, &names)
        if (!*value && !ce_http_setting(arena, *name, value, err))
            return false;
    if (!*value)
        *value = ce_variables_get(&profile->settings, setting);
    return true;
}

/* The three parts come from one place, never from two. */
static bool choose_credentials(struct ce_arena *arena, const struct profile *profile,
                               struct ce_aws *aws, struct ce_error *err)
{
    if (!ce_http_setting(arena, "AWS_ACCESS_KEY_ID", &aws->keys.id, err) ||
        !ce_http_setting(arena, "AWS_SECRET_ACCESS_KEY", &aws->keys.secret, err) ||
        !ce_http_setting(arena, "AWS_SESSION_TOKEN", &aws->keys.token, err))
        return false;
    if (!aws->keys.id && !aws->keys.secret) {
        aws->keys.id = ce_variables_get(&profile->settings, "aws_access_key_id");
        aws->keys.secret = ce_variables_get(&profile->settings, "aws_secret_access_key");
        aws->keys.token = ce_variables_get(&profile->settings, "aws_session_token");
    }
    if (!aws->keys.id != !aws->keys.secret)
        return ce_fail(err, CE_USAGE,
                       "AWS credentials need both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    if (aws->keys.id || !ce_os_variable("AWS_PROFILE"))
        return true;
    ce_error_set(err, CE_FAILED, "the AWS profile '%s' %s", profile->name,
                 profile->found ? "has no access key" : "does not exist");
    return ce_hint(err, "check ~/.aws/credentials; for SSO or a role, run: eval \"$(aws configure "
                        "export-credentials --format env)\"");
}

bool ce_aws_load(struct ce_arena *arena, struct ce_aws *aws, struct ce_error *err)
{
    struct profile profile = {.name = ce_os_variable("AWS_PROFILE") ? ce_os_variable("AWS_PROFILE")
                                                                    : "default"};
    if (!read_file(arena, "AWS_CONFIG_FILE", ".aws/config", &profile, err) ||
        !read_file(arena, "AWS_SHARED_CREDENTIALS_FILE", ".aws/credentials", &profile, err) ||
        !choose(arena, "AWS_REGION AWS_DEFAULT_REGION", &profile, "region", &aws->region, err) ||
        !choose(arena, "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL", &profile, "endpoint_url",
                &aws->endpoint, err))
        return false;
    aws->region = aws->region ? ce_lower(arena, aws->region) : "us-east-1";
    if (aws->region[strspn(aws->region, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return ce_fail(err, CE_USAGE, "'%s' is not an AWS region", aws->region);
    return choose_credentials(arena, &profile, aws, err);
}
