#include "compile.h"

#include "cli/cache/common.h"
#include "cudaenv/base/environment.h"
#include "cudaenv/compile/compile.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/os/os.h"
#include "cudaenv/toolkit/activate/activation.h"
#include "cudaenv/toolkit/activate/in_use.h"

/* A build cannot pass --read-only to the compiles that it starts, so this variable does. */
#define READ_ONLY_VARIABLE "CUDAENV_COMPILE_READ_ONLY"

const struct option compile_cache_option = {
    .name = "compile-cache", .help = "make builds run nvcc through the compile cache"};

bool cli_wants_compile_cache(const struct invocation *cli, bool *wanted, struct ce_error *err)
{
    bool is_on = false;
    bool ok = ce_compile_cache_setting(&is_on, err);
    *wanted = is_on || cli_has(cli, "compile-cache");
    return ok;
}

bool cli_enable_compile_cache(struct invocation *cli, struct ce_strings *environment,
                              struct ce_error *err)
{
    bool wanted;
    if (!cli_wants_compile_cache(cli, &wanted, err))
        return false;
    if (!wanted)
        return true;
    if (cli_has(cli, "remote") || cli->context.offline)
        ce_variables_set(cli->arena, environment, "CUDAENV_CACHE_REMOTE",
                         cli->context.offline ? "local" : cli_value(cli, "remote"));
    if (cli_has(cli, "read-only"))
        ce_variables_set(cli->arena, environment, READ_ONLY_VARIABLE, "1");
    if (!ce_activated_value(cli->arena, environment, CE_COMPILE_CACHE_VARIABLE) ||
        !ce_activation_is_intact(cli->arena, environment))
        ce_compile_cache_enable(&cli->context, cli_remote(cli), environment);
    ce_variables_set(cli->arena, environment, CE_COMPILE_CACHE_VARIABLE, "1");
    return true;
}

static bool find_nvcc(struct invocation *cli, struct ce_strings *environment, struct ce_error *err)
{
    const char *nvcc = ce_find_real_nvcc(cli->arena, environment, cli->program.items[0]);
    if (nvcc) {
        cli->program.items[0] = nvcc;
        return true;
    }
    if (cli_find_program(cli, environment, err)) {
        cli->status = 127;
        ce_error_set(err, CE_NOT_FOUND, "the only nvcc on PATH leads back to a compiler cache");
    }
    return ce_hint(err, "name nvcc by its path, or activate a toolkit: eval \"$(cudaenv env)\"");
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    uint64_t read_only = 0;
    struct ce_strings environment = ce_os_environment(cli->arena);
    if (!ce_number_setting(READ_ONLY_VARIABLE, 0, 1, &read_only, err) ||
        !find_nvcc(cli, &environment, err))
        return false;
    const struct ce_compile_request request = {.words = &cli->program,
                                               .environment = &environment,
                                               .remote = cli_remote(cli),
                                               .read_only = read_only || cli_has(cli, "read-only")};
    struct ce_compile_reply reply;
    if (!ce_compile(&cli->context, &request, &reply, err))
        return false;
    if (reply.needs_nvcc)
        return ce_os_exec(
            &(struct ce_process){.arguments = &cli->program, .environment = &environment}, err);
    fputs(reply.errors, stderr);
    fputs(reply.output, stdout);
    cli->status = reply.status;
    return true;
}

const struct command command_compile = {
    .name = "compile",
    .usage = "NVCC [ARGUMENT...]",
    .summary = "Run nvcc through the compile cache",
    .examples = "cudaenv compile nvcc -arch=sm_90 -c kernel.cu -o kernel.o",
    .options = OPTIONS(CACHE_COMMON),
    .takes_program = true,
    .program_follows_options = true,
    .home_optional = true,
    .run = run,
};
