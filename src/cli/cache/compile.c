/* The commands that compile through the cache, and that move its results. */
#include "cli/toolkit/common.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/cache/results.h"
#include "cudaenv/compile/compile.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/compile/sources.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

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

static bool run_compile(struct invocation *cli, struct ce_error *err)
{
    uint64_t read_only = 0;
    struct ce_strings environment = ce_os_environment(cli->arena);
    if (!ce_number_setting(READ_ONLY_VARIABLE, 0, 1, &read_only, err) ||
        !find_nvcc(cli, &environment, err))
        return false;
    ce_launcher_check_home(&cli->context, &environment, cli->program.items[0]);
    const struct ce_compile_request request = {.words = &cli->program,
                                               .environment = &environment,
                                               .remote = cli_remote(cli),
                                               .read_only = read_only || cli_has(cli, "read-only")};
    struct ce_compile_reply reply;
    if (!ce_compile_sources(&cli->context, &request, &reply, err))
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
    .shown = SHOWN_FIRST,
    .examples = "cudaenv compile nvcc -arch=sm_90 -c kernel.cu -o kernel.o\n"
                "cudaenv exec --compile-cache -- make\n" READ_ONLY_VARIABLE
                "=1 cudaenv exec --compile-cache -- make",
    .options = OPTIONS(CACHE_COMMON),
    .program = STARTS_PROGRAM,
    .home_optional = true,
    .run = run_compile,
};

static bool run_results(struct invocation *cli, struct ce_error *err)
{
    const char *to = cli_value(cli, "export"), *from = cli_value(cli, "import");
    const char *since = cli_value(cli, "since");
    uint64_t seconds = 0;
    if (!to == !from || (since && !to))
        return ce_fail(err, CE_USAGE, "cache results needs --import, or --export with any --since");
    if (since && (!ce_parse_u64(since, &seconds) || seconds > INT64_MAX / CE_SECOND))
        return ce_fail(err, CE_USAGE, "--since must be in seconds since 1970, not '%s'", since);
    const char *folder = ce_os_plain_path(cli->arena, to ? to : from);
    size_t count = 0;
    if (to ? !ce_results_export(&cli->context, (int64_t)seconds * CE_SECOND, folder, &count, err)
           : !ce_results_import(&cli->context, folder, &count, err))
        return false;
    cli_print(cli, "%s %s", to ? "Exported" : "Imported",
              ce_plural(cli->arena, count, "result", "results"));
    cli_answer(cli, "{sI}", "results", (json_int_t)count);
    return true;
}

const struct command command_cache_results = {
    .name = "cache results",
    .usage = "--export DIR [--since SECONDS] | --import DIR",
    .summary = "Copy compile results to a folder, or move them back from one",
    .shown = HIDDEN,
    .examples = "cudaenv cache results --export results --since \"$started\"",
    .options = OPTIONS(OPTION("export", "DIR", "copy results into this folder"),
                       OPTION("since", "SECONDS", "only those made or used since this Unix time"),
                       OPTION("import", "DIR", "move the results in this folder into the cache")),
    .run = run_results,
};
