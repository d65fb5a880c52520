#include "cli/command.h"

#include "cudaenv/compile/stats.h"

#include <inttypes.h>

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

static json_t *stats_json(const struct ce_compile_stats *stats)
{
    json_int_t counts[CE_COUNTERS];
    for (size_t i = 0; i < CE_COUNTERS; i++)
        counts[i] = (json_int_t)stats->counts[i];
    json_t *reasons = json_array();
    CE_EACH (each, &stats->reasons)
        json_array_append_new(reasons, json_pack("{so sI}", "reason", ce_json_text(each->reason),
                                                 "count", (json_int_t)each->count));
    json_t *hits = json_pack("{sI sI sI sI}", "direct", counts[CE_COUNT_DIRECT_HITS], "tokens",
                             counts[CE_COUNT_TOKEN_HITS], "device_ir", counts[CE_COUNT_IR_HITS],
                             "steps", counts[CE_COUNT_STEP_HITS]);
    return json_pack("{so sI sI sI so sI sI sf}", "hits", hits, "misses", counts[CE_COUNT_MISSES],
                     "errors", counts[CE_COUNT_ERRORS], "passed_through",
                     counts[CE_COUNT_PASSED_THROUGH], "reasons", reasons, "verified",
                     counts[CE_COUNT_VERIFIED], "differences", counts[CE_COUNT_DIFFERENCES],
                     "seconds_saved", (double)counts[CE_COUNT_MILLISECONDS_SAVED] / 1000);
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_compile_stats stats;
    if (!ce_compile_stats_read(&cli->context, cli_has(cli, "zero"), &stats, err))
        return false;
    print_stats(cli, &stats);
    cli_answer(cli, stats_json(&stats));
    return true;
}

const struct command command_cache_stats = {
    .name = "cache stats",
    .usage = "",
    .summary = "Show the compile cache's hits and misses, and the time that it saved",
    .examples = "cudaenv cache stats --zero",
    .options = OPTIONS(OPTION("zero", .help = "start counting again, after showing the counts")),
    .run = run,
};
