#include "credentials.h"

#include "cudaenv/os/os.h"

#include <pthread.h>

/* Keys are renewed this long before they expire, or half way there if that comes later. */
#define RENEWAL_MARGIN (300 * CE_SECOND)
/* After a failure, the provider is left alone this long, so that threads do not each wait for it.
 */
#define FAILURE_PAUSE (10 * CE_SECOND)

struct ce_aws_credentials {
    const struct ce_aws_config *config;
    const struct ce_aws_provider *provider;

    pthread_mutex_t mutex;   /* guards the members below, and is held during a fetch */
    struct ce_aws_keys keys; /* without an id when there are none that can be used */
    int64_t renew_at;        /* nanoseconds since 1970 */
    int64_t fetched_at;      /* ticks */
    int64_t paused_until;    /* ticks; until then `failure` stands */
    struct ce_error failure;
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

static void fetch(struct ce_aws_credentials *credentials)
{
    const struct ce_aws_provider *provider = credentials->provider;
    struct ce_error *failure = &credentials->failure;
    struct ce_aws_keys keys;
    ce_log(credentials->config->context, CE_DETAIL, "Getting AWS credentials from %s",
           provider->name);
    if (provider->fetch(credentials->config, provider, &keys, failure)) {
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
    if (credentials->fetched_at <= signed_at)
        credentials->keys.id = NULL;
    pthread_mutex_unlock(&credentials->mutex);
    return true;
}
