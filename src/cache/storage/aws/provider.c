#include "provider.h"

#include "cudaenv/base/user_text.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "login.h"

#include <inttypes.h>
#include <pthread.h>

/* Keys are renewed this long before they expire, or half way there if that comes later. */
#define RENEWAL_MARGIN (300 * CE_SECOND)
/* After a failure, the provider is left alone this long, so that threads do not each wait for it.
 */
#define FAILURE_PAUSE (10 * CE_SECOND)
/* Keys that give no end are kept for other compiles this long. */
#define LOGIN_LIFE (900 * CE_SECOND)

bool ce_aws_check_keys(const struct ce_aws_keys *keys, struct ce_error *err)
{
    if (!keys->id || !keys->secret)
        return ce_fail(err, CE_FAILED, "its answer lacks AccessKeyId or SecretAccessKey");
    if (strpbrk(keys->id, "\r\n") || (keys->token && strpbrk(keys->token, "\r\n")))
        return ce_fail(err, CE_FAILED, "a key in its answer has more than one line");
    return true;
}

bool ce_aws_read_token(struct ce_arena *arena, const char *path, const char **token,
                       struct ce_error *err)
{
    struct ce_strings lines = {0};
    if (!ce_user_file_read(arena, path, CE_MIB, &lines, err))
        return false;
    *token = ce_trim(arena, ce_join(arena, &lines, "\n"));
    return (**token && !strpbrk(*token, "\r\n")) ||
           ce_fail(err, CE_FAILED, "%s must hold a token on one line", path);
}

bool ce_aws_request_secret(const struct ce_context *context, const char *ca_bundle,
                           struct ce_http_request request, const char **body, struct ce_error *err)
{
    struct ce_http *http = ce_http_new(context);
    struct ce_buf bytes = {0};
    request.ca_file = ca_bundle;
    request.no_redirects = true;
    request.into = &bytes;
    request.limit = CE_MIB;
    bool ok = ce_http_send(http, &request, err);
    ce_http_free(http);
    *body = ce_buf_finish(&bytes, context->arena);
    return ok;
}

struct ce_aws_credentials {
    const struct ce_aws_config *config;
    const struct ce_aws_provider *provider;

    pthread_mutex_t mutex;   /* guards the members below, and is held during a fetch */
    struct ce_aws_keys keys; /* without an id when there are none that can be used */
    int64_t renew_at;        /* nanoseconds since 1970 */
    int64_t fetched_at;      /* ticks */
    int64_t paused_until;    /* ticks; until then `failure` stands */
    struct ce_error failure;
    struct ce_aws_login login;
};

struct ce_aws_credentials *ce_aws_credentials_new(const struct ce_aws_config *config,
                                                  const struct ce_aws_provider *provider)
{
    struct ce_aws_credentials *credentials =
        CE_NEW(config->context->arena, struct ce_aws_credentials, 1);
    *credentials = (struct ce_aws_credentials){
        .config = config, .provider = provider, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return credentials;
}

/* Keys that seem to have expired on arrival are used until a server refuses them: it may be this
 * machine's clock that is wrong. */
static int64_t renewal_time(const struct ce_aws_keys *keys)
{
    int64_t life = keys->expires - ce_os_now();
    return life > 0 ? keys->expires - CE_MIN(life / 2, RENEWAL_MARGIN) : INT64_MAX;
}

/* Returns the states of the files that a command names, as "cat keys.json" does. */
static const char *files_of(struct ce_arena *arena, const char *command)
{
    const struct ce_strings words = ce_words(arena, command, " \t\"'=");
    struct ce_buf states = {0};
    struct ce_error ignored;
    struct ce_stat stat;
    CE_EACH (word, &words)
        if (ce_os_stat_target(*word, &stat, &ignored) && stat.type == CE_REGULAR)
            ce_buf_format(&states, "%" PRIu64 " %" PRId64 " ", stat.inode, stat.changed);
    return ce_buf_finish(&states, arena);
}

/* Returns what decides a provider's keys beside the variables and AWS's files. */
static const char *source_of(struct ce_arena *arena, const struct ce_aws_provider *provider)
{
    struct ce_error ignored;
    const char *token = "";
    if (provider->token_file && !ce_aws_read_token(arena, provider->token_file, &token, &ignored))
        token = "";
    return ce_format(arena, "%s\n%s\n%s", token,
                     provider->command ? files_of(arena, provider->command) : "",
                     provider->source ? source_of(arena, provider->source) : "");
}

/* Only compiles have a deadline. A build has hundreds of them, so they share one login. */
static bool find_or_fetch(struct ce_aws_credentials *credentials, struct ce_aws_keys *keys,
                          struct ce_error *err)
{
    const struct ce_aws_provider *provider = credentials->provider;
    const struct ce_context *context = credentials->config->context;
    struct ce_aws_login *login = &credentials->login;
    if (context->deadline && !provider->keys.id)
        *login = ce_aws_login_of(credentials->config, source_of(context->arena, provider));
    if (ce_aws_login_find(login, keys))
        return true;
    bool ok = ce_aws_login_lock(context, login, err);
    if (ok && !ce_aws_login_find(login, keys)) {
        ce_log(context, CE_DETAIL, "Getting AWS credentials from %s", provider->name);
        ok = provider->fetch(credentials->config, provider, keys, err);
        int64_t end = ok ? renewal_time(keys) : 0;
        if (ok)
            ce_aws_login_keep(login, keys, end == INT64_MAX ? ce_os_now() + LOGIN_LIFE : end);
    }
    ce_lock_release(&login->lock);
    return ok;
}

static void fetch(struct ce_aws_credentials *credentials)
{
    const struct ce_aws_provider *provider = credentials->provider;
    struct ce_error *failure = &credentials->failure;
    struct ce_aws_keys keys;
    if (find_or_fetch(credentials, &keys, failure)) {
        credentials->keys = keys;
        credentials->renew_at = renewal_time(&keys);
        credentials->fetched_at = ce_os_ticks();
        return;
    }
    credentials->paused_until = ce_os_ticks() + FAILURE_PAUSE;
    if (failure->kind == CE_INTERRUPTED)
        return;
    failure->kind = CE_FAILED;
    ce_error_add_context(failure, "no AWS credentials from %s", provider->name);
}

/* When an early renewal fails, the old keys serve until they expire. */
bool ce_aws_credentials_get(struct ce_aws_credentials *credentials, struct ce_aws_keys *keys,
                            struct ce_error *err)
{
    pthread_mutex_lock(&credentials->mutex);
    int64_t now = ce_os_now();
    bool due = now >= credentials->renew_at;
    if (due && now >= credentials->keys.expires)
        credentials->keys.id = NULL;
    if ((due || !credentials->keys.id) && ce_os_ticks() >= credentials->paused_until)
        fetch(credentials);
    *keys = credentials->keys;
    if (!keys->id)
        *err = credentials->failure;
    pthread_mutex_unlock(&credentials->mutex);
    return keys->id;
}

bool ce_aws_credentials_refused(struct ce_aws_credentials *credentials, int64_t signed_at)
{
    if (credentials->provider->keys.id)
        return false;
    pthread_mutex_lock(&credentials->mutex);
    /* Another thread may have renewed the keys since that request was signed. */
    if (credentials->fetched_at <= signed_at) {
        ce_aws_login_drop(&credentials->login, &credentials->keys);
        credentials->keys.id = NULL;
    }
    pthread_mutex_unlock(&credentials->mutex);
    return true;
}
