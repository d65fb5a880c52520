/* Providers: the places that AWS credentials come from. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_PROVIDER_H
#define CUDAENV_CACHE_STORAGE_AWS_PROVIDER_H

#include "config.h"
#include "signature.h"

struct ce_aws_provider;

/* Gets the provider's current keys, which belong to the context's arena. No error quotes a secret.
 */
typedef bool ce_aws_fetcher(const struct ce_aws_config *config,
                            const struct ce_aws_provider *provider, struct ce_aws_keys *keys,
                            struct ce_error *err);

struct ce_aws_role {
    const char *arn;
    const char *session_name; /* this and the rest are optional */
    const char *external_id;
    const char *duration_seconds;
};

struct ce_aws_provider {
    const char *name; /* for messages */
    ce_aws_fetcher *fetch;

    /* Each fetcher reads the members that its comment names. */
    struct ce_aws_keys keys;
    struct ce_aws_role role;
    const char *token_file;
    const struct ce_aws_provider *source;
    const char *command;
    const char *url;
};

/* Trades an OIDC token for the keys of `role`. The token is in `token_file`, or where that is NULL,
 * comes from the runner of GitHub Actions at `url`. */
ce_aws_fetcher ce_aws_fetch_web_identity;
/* Assumes `role` with the keys of `source`. */
ce_aws_fetcher ce_aws_fetch_assumed_role;
/* Runs `command`, a profile's credential_process. */
ce_aws_fetcher ce_aws_fetch_from_process;
/* Asks the agent of ECS or of EKS Pod Identity at `url`. */
ce_aws_fetcher ce_aws_fetch_from_container;
/* Asks EC2's instance metadata service at `url`, in version 2 of its protocol. */
ce_aws_fetcher ce_aws_fetch_from_instance;

/* Fails unless all three parts can go into headers, and the id and the secret are there. */
bool ce_aws_check_keys(const struct ce_aws_keys *keys, struct ce_error *err);
/* Reads a file that holds one token, such as those that Kubernetes rotates. */
bool ce_aws_read_token(struct ce_arena *arena, const char *path, const char **token,
                       struct ce_error *err);
/* Sends a request for a secret, and sets `body` to the reply. Redirects are not followed. */
bool ce_aws_request_secret(const struct ce_context *context, const char *ca_bundle,
                           struct ce_http_request request, const char **body, struct ce_error *err);

/* A provider's current keys: fetched at first use, and renewed before they expire. Any thread may
 * call these. */

struct ce_aws_credentials;

/* The result belongs to the context's arena, and borrows both arguments. */
struct ce_aws_credentials *ce_aws_credentials_new(const struct ce_aws_config *config,
                                                  const struct ce_aws_provider *provider);
/* A failure is CE_FAILED or CE_INTERRUPTED, so that no caller takes it for a missing object. */
bool ce_aws_credentials_get(struct ce_aws_credentials *credentials, struct ce_aws_keys *keys,
                            struct ce_error *err);
/* Notes that a server has refused a request that was signed at `signed_at`, in ticks, for its keys.
 * Returns whether there is hope for other keys. */
bool ce_aws_credentials_refused(struct ce_aws_credentials *credentials, int64_t signed_at);

#endif
