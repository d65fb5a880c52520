/* The commands of the compile cache. */
#include "cli/toolkit/common.h"

#include "cudaenv/base/environment.h"
#include "cudaenv/cache/results.h"
#include "cudaenv/compile/compile.h"
#include "cudaenv/compile/launcher.h"
#include "cudaenv/compile/sources.h"
#include "cudaenv/compile/stats.h"
#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

#include <inttypes.h>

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

static void print_count(const struct invocation *cli, const char *label, uint64_t count,
                        const char *meaning)
{
    cli_print(cli, "%-16s %6" PRIu64 "%s%s", label, count, *meaning ? "  " : "", meaning);
}

static void print_stats(const struct invocation *cli, const struct ce_compile_stats *stats)
{
    const uint64_t *counts = stats->counts, seconds = counts[CE_COUNT_MILLISECONDS_SAVED] / 1000;
    print_count(cli, "Direct hits", counts[CE_COUNT_DIRECT_HITS], "nothing ran");
    print_count(cli, "Token hits", counts[CE_COUNT_TOKEN_HITS], "only the preprocessor ran");
    print_count(cli, "Device IR hits", counts[CE_COUNT_IR_HITS], "the device code was unchanged");
    print_count(cli, "Step hits", counts[CE_COUNT_STEP_HITS], "some of nvcc's steps were reused");
    print_count(cli, "Misses", counts[CE_COUNT_MISSES], "");
    print_count(cli, "Compile errors", counts[CE_COUNT_ERRORS], "");
    print_count(cli, "Passed through", counts[CE_COUNT_PASSED_THROUGH], "");
    CE_EACH (each, &stats->reasons)
        print_count(cli, "", each->count, each->reason);
    if (counts[CE_COUNT_VERIFIED]) {
        print_count(cli, "Verified", counts[CE_COUNT_VERIFIED], "");
        print_count(cli, "Differences", counts[CE_COUNT_DIFFERENCES], "");
    }
    cli_print(cli, "%-14s %2" PRIu64 ":%02" PRIu64 ":%02" PRIu64, "Time saved", seconds / 3600,
              seconds / 60 % 60, seconds % 60);
}

static void answer_stats(struct invocation *cli, const struct ce_compile_stats *stats)
{
    json_int_t counts[CE_COUNTERS];
    for (size_t i = 0; i < CE_COUNTERS; i++)
        counts[i] = (json_int_t)stats->counts[i];
    json_t *reasons = json_array();
    CE_EACH (each, &stats->reasons)
        append_json(reasons, "{so sI}", "reason", ce_json_text(each->reason), "count",
                    (json_int_t)each->count);
    json_t *hits = json_pack("{sI sI sI sI}", "direct", counts[CE_COUNT_DIRECT_HITS], "tokens",
                             counts[CE_COUNT_TOKEN_HITS], "device_ir", counts[CE_COUNT_IR_HITS],
                             "steps", counts[CE_COUNT_STEP_HITS]);
    cli_answer(cli, "{so sI sI sI so sI sI sf}", "hits", hits, "misses", counts[CE_COUNT_MISSES],
               "errors", counts[CE_COUNT_ERRORS], "passed_through", counts[CE_COUNT_PASSED_THROUGH],
               "reasons", reasons, "verified", counts[CE_COUNT_VERIFIED], "differences",
               counts[CE_COUNT_DIFFERENCES], "seconds_saved",
               (double)counts[CE_COUNT_MILLISECONDS_SAVED] / 1000);
}

static bool run_stats(struct invocation *cli, struct ce_error *err)
{
    struct ce_compile_stats stats;
    if (!ce_compile_stats_read(&cli->context, cli_has(cli, "zero"), &stats, err))
        return false;
    print_stats(cli, &stats);
    answer_stats(cli, &stats);
    return true;
}

const struct command command_cache_stats = {
    .name = "cache stats",
    .usage = "",
    .summary = "Show the hits and misses of compiles, and the time saved",
    .examples = "cudaenv cache stats --zero",
    .options = OPTIONS(OPTION("zero", .help = "start counting again, after showing the counts")),
    .run = run_stats,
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
