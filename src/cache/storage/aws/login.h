/* A login is the keys that one compile has fetched, kept for the other compiles of the build. It is
 * a file in ce_os_secrets_folder, whose time says when it ends. Keeping it only saves work. */
#ifndef CUDAENV_CACHE_STORAGE_AWS_LOGIN_H
#define CUDAENV_CACHE_STORAGE_AWS_LOGIN_H

#include "config.h"
#include "cudaenv/base/files.h"
#include "signature.h"

/* With a zeroed one, nothing is found or kept. */
struct ce_aws_login {
    struct ce_arena *arena;
    const char *path;
    struct ce_lock lock;
};

/* Names the login of these settings, and removes all that have ended. `source` is whatever else
 * decides which keys are fetched. */
struct ce_aws_login ce_aws_login_of(const struct ce_aws_config *config, const char *source);
/* Waits until no other process is fetching these keys. It fails only at the context's deadline or
 * after an interrupt. The caller releases the login's lock. */
bool ce_aws_login_lock(const struct ce_context *context, struct ce_aws_login *login,
                       struct ce_error *err);
/* Says whether there are keys, which belong to the arena. */
bool ce_aws_login_find(const struct ce_aws_login *login, struct ce_aws_keys *keys);
/* Keeps the keys until `end`, which is in nanoseconds since 1970. */
void ce_aws_login_keep(const struct ce_aws_login *login, const struct ce_aws_keys *keys,
                       int64_t end);
/* Removes the login if it has these keys, and not those of a later fetch. */
void ce_aws_login_drop(const struct ce_aws_login *login, const struct ce_aws_keys *keys);

#endif
