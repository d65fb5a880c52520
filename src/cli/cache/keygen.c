#include "common.h"

#include "cudaenv/os/os.h"

static bool run(struct invocation *cli, struct ce_error *err)
{
    const char *path = cli_first_argument(cli), *public_key;
    if (!path)
        return ce_fail(err, CE_USAGE, "cache keygen needs the name of a new file");
    if (!ce_cache_generate_key(cli->arena, ce_os_plain_path(cli->arena, path), &public_key, err))
        return err->kind == CE_EXISTS &&
               ce_hint(err, "a key is never overwritten; choose another name");
    ce_log(&cli->context, CE_STATUS,
           "Wrote the secret key to %s, for CUDAENV_CACHE_SIGNING_KEY. Give readers this public "
           "key, in CUDAENV_CACHE_TRUSTED_KEYS:",
           path);
    cli_print(cli, "%s", public_key);
    cli_answer(cli, json_pack("{so ss}", "file", ce_json_text(path), "public_key", public_key));
    return true;
}

const struct command command_cache_keygen = {
    .name = "cache keygen",
    .usage = "FILE",
    .summary = "Make a key for signing entries, and print its public key",
    .examples = "cudaenv cache keygen ci.key > ci.pub",
    .most_arguments = 1,
    .run = run,
};
