/* The commands that compile through the cache, and that move its results. */
#include "cli/toolkit/common.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/cache/results.h"
#include "cudaenv/compile/compile.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/compile/sources.h"
#include "cudaenv/compile/stand_in.h"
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

static bool make_request(struct invocation *cli, const struct ce_strings *environment,
                         struct ce_compile_request *request, struct ce_error *err)
{
    uint64_t read_only = 0;
    bool ok = ce_number_setting(READ_ONLY_VARIABLE, 0, 1, &read_only, err);
    *request = (struct ce_compile_request){.words = &cli->program,
                                           .environment = environment,
                                           .remote = cli_remote(cli),
                                           .read_only = read_only || cli_has(cli, "read-only")};
    return ok;
}

/* On Windows, stderr puts the carriage returns back. */
static bool finish(struct invocation *cli, const struct ce_strings *environment,
                   const struct ce_compile_reply *reply, struct ce_error *err)
{
    if (reply->needs_nvcc)
        return cli_find_program(cli, environment, err) &&
               ce_os_exec(
                   &(struct ce_process){.arguments = &cli->program, .environment = environment},
                   err);
    fputs(ce_os_traits.windows_names ? ce_replace(cli->arena, reply->errors, "\r\n", "\n")
                                     : reply->errors,
          stderr);
    fputs(reply->output, stdout);
    cli->status = reply->status;
    return true;
}

/* A call counts once. It is this command's, so nvcc gets no stand-ins, except on Windows, where
 * they are all that there is. */
static bool run_compile(struct invocation *cli, struct ce_error *err)
{
    struct ce_strings environment = ce_os_environment(cli->arena);
    struct ce_compile_request request;
    struct ce_compile_reply reply = {.needs_nvcc = true};
    if (!make_request(cli, &environment, &request, err) || !find_nvcc(cli, &environment, err))
        return false;
    if (ce_os_traits.windows_names) {
        if (request.read_only)
            ce_variables_set(cli->arena, &environment, READ_ONLY_VARIABLE, "1");
        if (cli_has(cli, "remote"))
            ce_variables_set(cli->arena, &environment, "CUDAENV_CACHE_REMOTE",
                             cli_value(cli, "remote"));
        ce_compile_steps_enable(cli->arena, &environment);
        return finish(cli, &environment, &reply, err);
    }
    ce_variables_set(cli->arena, &environment, CE_STEPS_VARIABLE, NULL);
    ce_launcher_check_home(&cli->context, &environment, cli->program.items[0]);
    return ce_compile_sources(&cli->context, &request, &reply, err) &&
           finish(cli, &environment, &reply, err);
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

static bool run_compile_step(struct invocation *cli, struct ce_error *err)
{
    const struct ce_strings environment = ce_os_environment(cli->arena);
    const char *release = cli_value(cli, "release");
    struct ce_compile_request request;
    struct ce_compile_reply reply;
    cli->program.items[0] = ce_os_plain_path(cli->arena, cli->program.items[0]);
    return make_request(cli, &environment, &request, err) &&
           ce_compile_step(&cli->context, release ? release : "", &request, &reply, err) &&
           finish(cli, &environment, &reply, err);
}

const struct command command_compile_step = {
    .name = "compile-step",
    .usage = "TOOL [ARGUMENT...]",
    .summary = "Run one of nvcc's steps through the compile cache",
    .shown = HIDDEN,
    .examples = "cudaenv compile-step --release 13.0 \"$CUDA_HOME/bin/ptxas\" --version",
    .options = OPTIONS(OPTION("release", "VERSION", "the toolkit's release, such as 13.0")),
    .program = STARTS_PROGRAM,
    .home_optional = true,
    .run = run_compile_step,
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
