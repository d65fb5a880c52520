#include "config.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"

#include <assert.h>

static const char *heading_in(struct ce_arena *arena, const char *line)
{
    struct ce_strings words =
        ce_words(arena, ce_copy_bytes(arena, line + 1, strcspn(line + 1, "]")), " \t\"");
    return ce_join(arena, &words, " ");
}

/* A profile is "[profile ci]" in the config file, and "[ci]" in the other. The wrong form counts
 * too, unless the file also has the right one. */
static const char *section_of(struct ce_arena *arena, const char *heading,
                              const struct ce_strings *headings, enum ce_aws_file file)
{
    const char *name = ce_after(heading, "profile ") ? heading + strlen("profile ") : heading;
    const char *right = file == CE_AWS_CONFIG_FILE ? ce_format(arena, "profile %s", name) : name;
    if (ce_equal(heading, "default") || ce_equal(heading, right) ||
        !ce_strings_has(headings, right))
        return name;
    return ce_format(arena, "[%s]", heading);
}

/* Only a command or a path can hold a space, so in any other value "#" or ";" after one starts a
 * comment. */
static const char *without_comment(struct ce_arena *arena, const char *name, const char *value)
{
    if (ce_equal(name, "credential_process") || ce_equal(name, "ca_bundle") ||
        ce_ends_with(name, "_file"))
        return ce_trim(arena, value);
    const char *end = value;
    while (*end && !((*end == ' ' || *end == '\t') && (end[1] == '#' || end[1] == ';')))
        end++;
    return ce_trim(arena, ce_copy_bytes(arena, value, (size_t)(end - value)));
}

/* Returns the lines that say something. A command goes on in those that are indented further. */
static struct ce_strings join_wrapped(struct ce_arena *arena, const struct ce_strings *lines)
{
    struct ce_strings joined = {0};
    size_t command_indent = SIZE_MAX;
    CE_EACH (each, lines) {
        const char *line = ce_trim(arena, *each);
        size_t indent = strspn(*each, " \t");
        if (strchr("#;", *line))
            continue;
        if (joined.count && indent > command_indent) {
            const char **last = &joined.items[joined.count - 1];
            *last = ce_format(arena, "%s %s", *last, line);
            continue;
        }
        CE_PUSH(arena, &joined, *each);
        command_indent = ce_after(ce_lower(arena, line), "credential_process") ? indent : SIZE_MAX;
    }
    return joined;
}

/* A file's [DEFAULT] holds for each of its sections. */
static void add_defaults(struct ce_aws_config *config, const struct ce_strings *sections,
                         enum ce_aws_file file)
{
    for (size_t i = config->settings.count; i--;) {
        struct ce_aws_setting setting = config->settings.items[i];
        if (setting.file != file || !ce_equal(setting.section, "DEFAULT"))
            continue;
        CE_EACH (section, sections) {
            setting.section = *section;
            if (!ce_aws_config_get_in(config, file, *section, setting.name))
                CE_PUSH(config->context->arena, &config->settings, setting);
        }
    }
}

/* A name without a value starts a group, and the lines that are indented further belong to it. */
static bool parse(struct ce_aws_config *config, const struct ce_strings *lines,
                  enum ce_aws_file file, struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    const char *heading = "", *section = "", *group = NULL;
    struct ce_strings headings = {0}, sections = {0}, logins = {0};
    size_t group_indent = 0;
    CE_EACH (each, lines)
        if (*ce_trim(arena, *each) == '[')
            CE_PUSH(arena, &headings, heading_in(arena, ce_trim(arena, *each)));
    CE_EACH (each, lines) {
        const char *line = ce_trim(arena, *each), *equals = strpbrk(line, "=:");
        size_t indent = strspn(*each, " \t");
        if (*line == '[') {
            heading = heading_in(arena, line);
            section = section_of(arena, heading, &headings, file);
            group = NULL;
            ce_strings_add_once(arena, &config->sections, section);
            CE_PUSH(arena, &sections, section);
        }
        if (!equals || *line == '[')
            continue;
        const char *name =
            ce_lower(arena, ce_trim(arena, ce_copy_bytes(arena, line, (size_t)(equals - line))));
        const char *value = without_comment(arena, name, equals + 1);
        if (group && indent > group_indent) {
            name = ce_format(arena, "%s.%s", group, name);
        } else {
            group = *value ? NULL : name;
            group_indent = indent;
        }
        /* A later login would get the session token of an earlier one. */
        if (ce_equal(name, "aws_access_key_id")) {
            if (ce_strings_has(&logins, heading))
                return ce_fail(err, CE_FAILED, "[%s] has aws_access_key_id twice", heading);
            CE_PUSH(arena, &logins, heading);
        }
        if (*value)
            CE_PUSH(arena, &config->settings, (struct ce_aws_setting){section, name, value, file});
    }
    add_defaults(config, &sections, file);
    return true;
}

static bool read_file(struct ce_aws_config *config, enum ce_aws_file file, const char *variable,
                      const char *usual, struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    const char *path = ce_os_variable(variable), *user = ce_os_user_folder(arena);
    struct ce_strings lines = {0};
    if (user && (!path || ce_after(path, "~/")))
        path = ce_path_join(arena, user, path ? path + strlen("~/") : usual);
    /* AWS_CONFIG_FILE=/dev/null is the usual way to say that there is none. */
    enum ce_file_type type = path ? ce_type_of(path) : CE_ABSENT;
    if (ce_os_variable(variable) && (type == CE_ABSENT || type == CE_FOLDER))
        config->names_no_file = variable;
    if (type == CE_REGULAR && !ce_user_file_read(arena, path, CE_MIB, &lines, err))
        return false;
    lines = join_wrapped(arena, &lines);
    return parse(config, &lines, file, err) || ce_wrap(err, "cannot use %s", path);
}

const char *ce_aws_config_get_in(const struct ce_aws_config *config, enum ce_aws_file file,
                                 const char *section, const char *name)
{
    const char *value = NULL;
    CE_EACH (setting, &config->settings)
        if (setting->file == file && ce_equal(setting->section, section) &&
            ce_equal(setting->name, name))
            value = setting->value;
    return value;
}

const char *ce_aws_config_get(const struct ce_aws_config *config, const char *section,
                              const char *name)
{
    const char *value = ce_aws_config_get_in(config, CE_AWS_CREDENTIALS_FILE, section, name);
    return value ? value : ce_aws_config_get_in(config, CE_AWS_CONFIG_FILE, section, name);
}

/* Sets `value` to the first of the variables that is set, and otherwise to the profile's setting.
 */
static bool choose(const struct ce_aws_config *config, const char *variables, const char *setting,
                   const char **value, struct ce_error *err)
{
    struct ce_strings names = ce_words(config->context->arena, variables, " ");
    *value = NULL;
    CE_EACH (name, &names)
        if (!*value && !ce_http_setting(config->context->arena, *name, value, err))
            return false;
    if (!*value && setting)
        *value = ce_aws_config_get(config, config->profile, setting);
    return true;
}

bool ce_aws_config_load(const struct ce_context *context, struct ce_aws_config *config,
                        struct ce_error *err)
{
    const char *profile = ce_os_variable("AWS_DEFAULT_PROFILE");
    if (!profile)
        profile = ce_os_variable("AWS_PROFILE");
    *config = (struct ce_aws_config){
        .context = context, .profile = profile ? profile : "default", .profile_named = profile};
    if (!read_file(config, CE_AWS_CONFIG_FILE, "AWS_CONFIG_FILE", ".aws/config", err) ||
        !read_file(config, CE_AWS_CREDENTIALS_FILE, "AWS_SHARED_CREDENTIALS_FILE",
                   ".aws/credentials", err) ||
        !choose(config, "AWS_REGION AWS_DEFAULT_REGION", "region", &config->region, err) ||
        !choose(config, "AWS_CA_BUNDLE", "ca_bundle", &config->ca_bundle, err))
        return false;
    config->region = config->region ? ce_lower(context->arena, config->region) : "us-east-1";
    if (config->region[strspn(config->region, "abcdefghijklmnopqrstuvwxyz0123456789-_")])
        return ce_fail(err, CE_USAGE, "'%s' is not an AWS region", config->region);
    if (config->ca_bundle && ce_type_of(config->ca_bundle) != CE_REGULAR) {
        ce_error_set(err, CE_FAILED, "the CA bundle %s is not a file", config->ca_bundle);
        return ce_hint(err, "correct AWS_CA_BUNDLE, or ca_bundle in the AWS profile");
    }
    return true;
}

/* The "services" section comes first, then a group in the profile, and then the profile itself. */
static bool endpoint_in_profile(const struct ce_aws_config *config, const char *service,
                                const char **url, struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    const char *services = ce_aws_config_get(config, config->profile, "services");
    const char *name = ce_format(arena, "%s.endpoint_url", service);
    *url = NULL;
    if (services) {
        const char *section = ce_format(arena, "services %s", services);
        if (!ce_strings_has(&config->sections, section))
            return ce_fail(err, CE_FAILED, "the AWS profile '%s' names [%s], which does not exist",
                           config->profile, section);
        *url = ce_aws_config_get(config, section, name);
    }
    if (!*url)
        *url = ce_aws_config_get(config, config->profile, name);
    if (!*url)
        *url = ce_aws_config_get(config, config->profile, "endpoint_url");
    return true;
}

bool ce_aws_endpoint(const struct ce_aws_config *config, const char *service, const char **url,
                     struct ce_error *err)
{
    struct ce_arena *arena = config->context->arena;
    bool is_s3 = ce_equal(service, "s3");
    assert(is_s3 || ce_equal(service, "sts"));
    const char *variables =
        is_s3 ? "AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL" : "AWS_ENDPOINT_URL_STS AWS_ENDPOINT_URL";
    if (!choose(config, variables, NULL, url, err) ||
        (!*url && !endpoint_in_profile(config, service, url, err)))
        return false;
    if (!*url)
        return true;
    bool parsed = ce_address_parse(arena, "AWS_ENDPOINT_URL", *url, url, err);
    if (!parsed && err->kind != CE_USAGE)
        return false;
    return (parsed && ce_address_is_remote(*url) && !strpbrk(*url, "@?")) ||
           ce_fail(err, CE_USAGE, "AWS_ENDPOINT_URL must be of the form https://host:port");
}

const char *ce_aws_host(const struct ce_aws_config *config, const char *service)
{
    return ce_format(config->context->arena, "%s.%s.amazonaws.com%s", service, config->region,
                     ce_after(config->region, "cn-") ? ".cn" : "");
}
