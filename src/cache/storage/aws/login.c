#include "login.h"

#include "cudaenv/base/encoding.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/secrets.h"

#define PREFIX "aws-login-"
#define SIZE_LIMIT CE_MIB

static bool has_ended(const char *path)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return ce_os_stat(path, &stat, &ignored) && stat.type == CE_REGULAR &&
           stat.modified <= ce_os_now();
}

static void remove_ended(struct ce_arena *arena, const char *folder)
{
    struct ce_strings names = {0};
    struct ce_error ignored;
    ce_list_folder(arena, folder, &names, &ignored);
    CE_EACH (name, &names) {
        const char *path = ce_path_join(arena, folder, *name);
        struct ce_lock lock = {0};
        if (!ce_after(*name, PREFIX) || ce_ends_with(*name, ".lock") || !has_ended(path))
            continue;
        /* A login that is being written has no time yet. */
        if (ce_lock_try(ce_format(arena, "%s.lock", path), &lock) && has_ended(path))
            ce_os_remove_file(path, &ignored);
        lock.temporary = true;
        ce_lock_release(&lock);
    }
}

/* These differ between the compiles of one build, and decide no login. */
static bool varies_in_a_build(const char *variable)
{
    return CE_HAS_PREFIX(variable, "_=", "PWD=", "OLDPWD=", "SHLVL=", "MAKE",
                         "MFLAGS=", "CUDAENV_");
}

/* A credential_process may go by any variable. A further job on this machine has others, such as
 * its number, and so never gets the keys of an earlier one. */
static const char *name_of(const struct ce_aws_config *config, const char *source)
{
    struct ce_arena *arena = config->context->arena;
    struct ce_strings environment = ce_os_environment(arena);
    struct ce_buf bytes = {0};
    ce_put_text(&bytes, source);
    ce_strings_sort(&environment);
    CE_EACH (variable, &environment)
        if (!varies_in_a_build(*variable))
            ce_put_text(&bytes, *variable);
    CE_EACH (setting, &config->settings) {
        ce_put_text(&bytes, setting->section);
        ce_put_text(&bytes, setting->name);
        ce_put_text(&bytes, setting->value);
    }
    const struct ce_digest digest = ce_digest_finish(&bytes);
    return ce_format(arena, PREFIX "%s", ce_digest_hex(&digest).text);
}

struct ce_aws_login ce_aws_login_of(const struct ce_aws_config *config, const char *source)
{
    struct ce_arena *arena = config->context->arena;
    const char *folder = ce_os_secrets_folder(arena);
    if (!folder)
        return (struct ce_aws_login){0};
    remove_ended(arena, folder);
    return (struct ce_aws_login){.arena = arena,
                                 .path = ce_path_join(arena, folder, name_of(config, source))};
}

bool ce_aws_login_lock(const struct ce_context *context, struct ce_aws_login *login,
                       struct ce_error *err)
{
    const char *path = login->path ? ce_format(login->arena, "%s.lock", login->path) : NULL;
    while (
        path &&
        !ce_lock_take(context, path, CE_LOCK_NO_WAIT | CE_LOCK_TEMPORARY, "", &login->lock, err) &&
        err->kind == CE_EXISTS) {
        if (ce_os_ticks() >= context->deadline)
            return ce_fail(err, CE_FAILED, "another compile is still waiting for them");
        if (!ce_os_check_interrupt(err))
            return false;
        ce_os_sleep(CE_SECOND / 200);
    }
    return true;
}

bool ce_aws_login_find(const struct ce_aws_login *login, struct ce_aws_keys *keys)
{
    struct ce_buf bytes = {0};
    struct ce_error ignored;
    if (!login->path || has_ended(login->path))
        return false;
    ce_read_file(login->path, SIZE_LIMIT, &bytes, &ignored);
    struct ce_cursor cursor = ce_cursor_over_checksummed(bytes.data, bytes.size);
    keys->id = ce_take_text(&cursor, login->arena, SIZE_LIMIT);
    keys->secret = ce_take_text(&cursor, login->arena, SIZE_LIMIT);
    keys->token = ce_take_text(&cursor, login->arena, SIZE_LIMIT);
    keys->expires = ce_take_signed(&cursor);
    ce_buf_free(&bytes);
    if (!cursor.bad && !*keys->token)
        keys->token = NULL;
    return !cursor.bad;
}

void ce_aws_login_keep(const struct ce_aws_login *login, const struct ce_aws_keys *keys,
                       int64_t end)
{
    struct ce_buf bytes = {0};
    struct ce_error ignored;
    if (!login->path)
        return;
    ce_put_text(&bytes, keys->id);
    ce_put_text(&bytes, keys->secret);
    ce_put_text(&bytes, keys->token ? keys->token : "");
    ce_put_signed(&bytes, keys->expires);
    ce_put_checksum(&bytes);
    ce_os_remove_file(login->path, &ignored);
    if (ce_write_private_file(login->path, bytes.data, bytes.size, &ignored))
        ce_os_set_time(login->path, end, &ignored);
    ce_buf_free(&bytes);
}

void ce_aws_login_drop(const struct ce_aws_login *login, const struct ce_aws_keys *keys)
{
    struct ce_aws_keys kept;
    struct ce_error ignored;
    if (keys->id && ce_aws_login_find(login, &kept) && ce_equal(kept.id, keys->id) &&
        ce_equal(kept.secret, keys->secret))
        ce_os_remove_file(login->path, &ignored);
}
