/* The command that shows what the compile cache has done. */
#include "cli/command.h"

#include "cudaenv/base/path.h"
#include "cudaenv/compile/stats.h"
#include "cudaenv/compile/timeline.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

static void print_count(const struct invocation *cli, const char *label, uint64_t count,
                        const char *meaning)
{
    cli_print(cli, "%-16s %6" PRIu64 "%s%s", label, count, *meaning ? "  " : "", meaning);
}

/* Returns text such as "0.02 s", "12.5 s" or "3:05 min". */
static const char *format_seconds(struct ce_arena *arena, double seconds)
{
    if (seconds < 60)
        return ce_format(arena, "%.*f s", seconds < 10 ? 2 : 1, seconds);
    return ce_format(arena, "%" PRIu64 ":%02" PRIu64 " min", (uint64_t)seconds / 60,
                     (uint64_t)seconds % 60);
}

/* These counts are left out while they are 0. */
static void print_any(const struct invocation *cli, const char *label, uint64_t count,
                      const char *meaning)
{
    if (count)
        print_count(cli, label, count, meaning);
}

static const char *summed(struct ce_arena *arena, uint64_t milliseconds)
{
    return ce_format(arena, "%s, summed over steps",
                     format_seconds(arena, (double)milliseconds / 1000));
}

static void print_steps_and_requests(const struct invocation *cli, const uint64_t *counts)
{
    if (counts[CE_COUNT_STEPS_ON_CLUSTER] || counts[CE_COUNT_FALLBACKS]) {
        print_count(cli, "Steps run here", counts[CE_COUNT_STEPS_HERE], "");
        print_count(cli, "On the cluster", counts[CE_COUNT_STEPS_ON_CLUSTER], "");
    }
    print_any(cli, "Fallbacks", counts[CE_COUNT_FALLBACKS],
              "steps ran here since the cluster had a fault or was busy");
    print_any(cli, "Waits for a core", counts[CE_COUNT_WAITS_FOR_CORE],
              summed(cli->arena, counts[CE_COUNT_MILLISECONDS_FOR_CORE]));
    print_any(cli, "Waits for memory", counts[CE_COUNT_WAITS_FOR_MEMORY],
              summed(cli->arena, counts[CE_COUNT_MILLISECONDS_FOR_MEMORY]));
    print_any(cli, "Remote reads", counts[CE_COUNT_REMOTE_READS],
              ce_format(cli->arena, "%" PRIu64 " found", counts[CE_COUNT_REMOTE_HITS]));
    print_any(cli, "Remote writes", counts[CE_COUNT_REMOTE_WRITES], "");
    print_any(cli, "Refused reads", counts[CE_COUNT_REFUSED_READS],
              "the remote does not let these credentials read");
    print_any(cli, "Refused writes", counts[CE_COUNT_REFUSED_WRITES],
              "the remote does not let these credentials write");
    print_any(cli, "Remote failures", counts[CE_COUNT_REMOTE_FAILURES],
              "requests failed or took too long");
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
    print_steps_and_requests(cli, counts);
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
    cli_answer(cli, "{s{sI sI sI} s{sI sf sI sf}}", "steps_run", "here",
               counts[CE_COUNT_STEPS_HERE], "on_cluster", counts[CE_COUNT_STEPS_ON_CLUSTER],
               "fallbacks", counts[CE_COUNT_FALLBACKS], "waits", "for_core",
               counts[CE_COUNT_WAITS_FOR_CORE], "seconds_for_core",
               (double)counts[CE_COUNT_MILLISECONDS_FOR_CORE] / 1000, "for_memory",
               counts[CE_COUNT_WAITS_FOR_MEMORY], "seconds_for_memory",
               (double)counts[CE_COUNT_MILLISECONDS_FOR_MEMORY] / 1000);
    cli_answer(cli, "{s{sI sI sI sI sI sI}}", "remote", "reads", counts[CE_COUNT_REMOTE_READS],
               "hits", counts[CE_COUNT_REMOTE_HITS], "writes", counts[CE_COUNT_REMOTE_WRITES],
               "refused_reads", counts[CE_COUNT_REFUSED_READS], "refused_writes",
               counts[CE_COUNT_REFUSED_WRITES], "failures", counts[CE_COUNT_REMOTE_FAILURES]);
}

struct span {
    double from;
    double to;
};

static int earliest_first(const void *a, const void *b)
{
    const struct span *first = a, *second = b;
    return (first->from > second->from) - (first->from < second->from);
}

/* Returns the time in which any step waited. Steps wait side by side, so it is not their sum. */
static double time_waited(struct ce_arena *arena, const struct ce_logged_compile *compile,
                          bool for_memory)
{
    struct {
        CE_VECTOR(struct span);
    } waits = {0};
    CE_EACH (step, &compile->steps) {
        double has_core = step->start + step->waited_for_core;
        CE_PUSH(arena, &waits,
                for_memory ? (struct span){has_core, has_core + step->waited_for_memory}
                           : (struct span){step->start, has_core});
    }
    CE_SORT(&waits, earliest_first);
    double waited = 0, counted_to = 0;
    CE_EACH (wait, &waits) {
        waited += CE_MAX(wait->to, counted_to) - CE_MAX(wait->from, counted_to);
        counted_to = CE_MAX(wait->to, counted_to);
    }
    return waited;
}

/* Says what the compile's steps waited for and how many ran elsewhere, after a "; " each. */
static const char *describe_steps(struct ce_arena *arena, const struct ce_logged_compile *compile)
{
    double for_core = time_waited(arena, compile, false);
    double for_memory = time_waited(arena, compile, true);
    uint64_t on_cluster = 0;
    CE_EACH (step, &compile->steps)
        on_cluster += step->on_cluster;
    struct ce_buf text = {0};
    if (*compile->reuse)
        ce_buf_format(&text, "; %s", compile->reuse);
    if (for_core >= 1)
        ce_buf_format(&text, "; waited %s for a core", format_seconds(arena, for_core));
    if (for_memory >= 0.01)
        ce_buf_format(&text, "; waited %s for memory", format_seconds(arena, for_memory));
    if (on_cluster)
        ce_buf_format(&text, "; %s on the cluster", ce_plural(arena, on_cluster, "step", "steps"));
    return ce_buf_finish(&text, arena);
}

/* A file's name may hold anything, and must neither break the line nor steer the terminal. */
static const char *printable(struct ce_arena *arena, const char *text)
{
    struct ce_buf shown = {0};
    while (*text) {
        const char *start = text;
        uint32_t code = ce_utf8_next(&text);
        if (code < 0x20 || (code >= 0x7f && code < 0xa0) || code >= CE_NOT_UTF8)
            ce_buf_add_char(&shown, '?');
        else
            ce_buf_add_bytes(&shown, start, (size_t)(text - start));
    }
    return ce_buf_finish(&shown, arena);
}

#define FILE_ROW "%-14s %9s %9s %9s  %s%s%s%s"

static void print_file(const struct invocation *cli, const char *folder,
                       const struct ce_logged_compile *compile)
{
    struct ce_arena *arena = cli->arena;
    const char *path = *compile->source ? compile->source : compile->output;
    const char *inside = ce_path_inside(path, folder);
    path = inside ? inside : path;
    bool is_timed = !ce_equal(compile->outcome, "passed_through");
    const char *row =
        ce_format(arena, FILE_ROW, ce_replace(arena, compile->outcome, "_", " "),
                  is_timed ? format_seconds(arena, compile->seconds) : "-",
                  compile->seconds_saved > 0 ? format_seconds(arena, compile->seconds_saved) : "-",
                  compile->peak_memory ? ce_format_size(arena, compile->peak_memory) : "-",
                  *path ? path : "nvcc", *compile->reason ? ": " : "", compile->reason,
                  describe_steps(arena, compile));
    cli_print(cli, "%s", printable(arena, row));
}

static void show_files(struct invocation *cli, const struct ce_compile_log *log)
{
    const char *folder;
    struct ce_error ignored;
    if (cli->json) {
        cli_answer(cli, "{so}", "files", ce_compile_log_json(log));
        return;
    }
    if (!ce_os_current_folder(cli->arena, &folder, &ignored))
        folder = ".";
    cli_print(cli, FILE_ROW, "OUTCOME", "TOOK", "SAVED", "MEMORY", "FILE", "", "", "");
    CE_EACH (compile, log)
        print_file(cli, folder, compile);
    cli_print(cli, "%s", "");
}

static bool write_timelines(struct invocation *cli, struct ce_error *err)
{
    static const struct {
        const char *option;
        const char *(*make)(struct ce_arena *arena, const struct ce_compile_log *log);
    } forms[] = {{"html", ce_timeline_page}, {"trace", ce_timeline_trace}};
    struct ce_compile_stats stats;
    struct ce_compile_log log;
    if (!ce_compile_stats_read(&cli->context, false, &stats, &log, err))
        return false;
    for (size_t i = 0; i < CE_COUNT(forms); i++) {
        const char *path = cli_value(cli, forms[i].option);
        if (!path)
            continue;
        const char *text = forms[i].make(cli->arena, &log);
        if (!ce_os_output(ce_os_plain_path(cli->arena, path), false, text, strlen(text), err))
            return false;
        cli_status(cli, "Wrote %s to %s", ce_plural(cli->arena, log.count, "compile", "compiles"),
                   path);
    }
    return true;
}

/* The timelines come first, so that --zero loses nothing where one cannot be written. */
static bool run_stats(struct invocation *cli, struct ce_error *err)
{
    struct ce_compile_stats stats;
    struct ce_compile_log log;
    bool lists_files = cli_has(cli, "files");
    if ((cli_first_given(cli, "html trace") && !write_timelines(cli, err)) ||
        !ce_compile_stats_read(&cli->context, cli_has(cli, "zero"), &stats,
                               lists_files ? &log : NULL, err))
        return false;
    if (lists_files)
        show_files(cli, &log);
    print_stats(cli, &stats);
    answer_stats(cli, &stats);
    return true;
}

const struct command command_cache_stats = {
    .name = "cache stats",
    .usage = "",
    .summary = "Show the hits and misses of compiles, and the time saved",
    .examples = "cudaenv cache stats --files\n"
                "cudaenv cache stats --html build.html --zero",
    .options = OPTIONS(OPTION("files", .help = "list the latest compiles, and why each missed"),
                       OPTION("html", "FILE", "write their timeline as one page"),
                       OPTION("trace", "FILE", "write their timeline for Perfetto"),
                       OPTION("zero", .help = "start counting again, after showing the counts")),
    .run = run_stats,
};
