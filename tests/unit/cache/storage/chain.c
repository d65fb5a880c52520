#include "../../unit.h"

#include "cache/storage/aws/chain.h"

#include <stdlib.h>

/* Returns the URL that a container's variable leads to, or "refused". Nothing is contacted. */
static const char *agent_url(struct ce_arena *arena, const char *variable, const char *value)
{
    static const char *const earlier[] = {"AWS_ACCESS_KEY_ID",
                                          "AWS_SECRET_ACCESS_KEY",
                                          "AWS_PROFILE",
                                          "AWS_ROLE_ARN",
                                          "AWS_WEB_IDENTITY_TOKEN_FILE",
                                          "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"};
    struct ce_context context = {.arena = arena};
    struct ce_aws_config config = {.context = &context, .profile = "default"};
    const struct ce_aws_provider *provider;
    struct ce_error err;
    for (size_t i = 0; i < CE_COUNT(earlier); i++)
        unsetenv(earlier[i]);
    setenv(variable, value, 1);
    bool ok = ce_aws_choose_provider(&config, &provider, &err);
    unsetenv(variable);
    return ok ? provider->url : "refused";
}

TEST(a_containers_token_goes_without_tls_only_to_a_local_agent)
{
    static const char *const full = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
    static const char *const allowed[] = {"https://agent.example/keys",
                                          "http://127.0.0.2:81/keys",
                                          "http://LOCALHOST/",
                                          "http://[::1]:81/",
                                          "http://169.254.170.23/v1/credentials",
                                          "http://[fd00:ec2::23]/"};
    static const char *const refused[] = {"http://agent.example/", "http://127.0.0.1.example/",
                                          "http://localhost@agent.example/", "file:///keys"};
    for (size_t i = 0; i < CE_COUNT(allowed); i++)
        EXPECT(ce_equal(agent_url(arena, full, allowed[i]), allowed[i]));
    for (size_t i = 0; i < CE_COUNT(refused); i++)
        EXPECT(ce_equal(agent_url(arena, full, refused[i]), "refused"));
}

TEST(a_relative_uri_stays_on_the_agent_of_ecs)
{
    static const char *const relative = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
    EXPECT(ce_equal(agent_url(arena, relative, "/v2/id"), "http://169.254.170.2/v2/id"));
    EXPECT(ce_equal(agent_url(arena, relative, "@other/"), "http://169.254.170.2/@other/"));
}
