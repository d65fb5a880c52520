#include "common.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

static void print_report(struct invocation *cli, const struct ce_report *report)
{
    const struct ce_host_compiler *compiler = &report->compiler;
    cli_print(cli, "CUDA %s with %s", ce_version_show(report->release).text,
              compiler->path ? ce_format(cli->arena, "%s (%s)", compiler->path, compiler->name)
                             : "no host compiler");
    CE_EACH (result, report) {
        const char *gpu = result->gpu < 0 ? "" : ce_format(cli->arena, "GPU %d  ", result->gpu);
        const char *detail = result->reason
                                 ? result->reason
                                 : ce_format(cli->arena, "%.1f ms", result->run_seconds * 1000);
        cli_print(cli, "  %-8s %-21s %s%s", ce_outcome_name(result->outcome), result->check, gpu,
                  detail);
        if (result->outcome == CE_CHECK_SKIPPED && result->hint)
            cli_print(cli, "%32s %s", "cure:", result->hint);
    }
    cli_print(cli, "%s", report_summary(cli->arena, report));
}

static bool write_if_asked(const struct invocation *cli, const char *option, const char *text,
                           struct ce_error *err)
{
    const char *path = cli_value(cli, option);
    return !path ||
           (ce_make_parents(path, err) && ce_os_output(path, false, text, strlen(text), err));
}

static bool run(struct invocation *cli, struct ce_error *err)
{
    struct ce_selftest_options options = {cli_has(cli, "quick"), cli_has(cli, "require-gpu"),
                                          cli_value(cli, "kernels")};
    struct ce_toolkit toolkit;
    struct ce_report report;
    if (!cli_toolkit(cli, &toolkit, err))
        return false;
    ce_log(&cli->context, CE_STATUS, "Building the test kernels");
    if (!ce_selftest(&cli->context, &toolkit, &options, &report, err))
        return false;
    print_report(cli, &report);
    cli_answer(cli, ce_report_json(&report));
    return write_if_asked(cli, "junit", ce_report_junit(cli->arena, &report), err) &&
           write_if_asked(cli, "bench-json", ce_report_benchmark(cli->arena, &report), err) &&
           ce_report_check(&report, &options, err);
}

const struct command command_selftest = {
    .name = "selftest",
    .usage = "[VERSION]",
    .summary = "Build kernels, run them on each GPU, and compare with the CPU",
    .examples = "cudaenv selftest --require-gpu\ncudaenv selftest 12.2 --junit report.xml "
                "--bench-json times.json",
    .options = OPTIONS(OPTION("quick", .help = "only the checks that install runs"),
                       &require_gpu_option, OPTION("junit", "FILE", "write a JUnit report"),
                       OPTION("bench-json", "FILE", "write the times for github-action-benchmark"),
                       OPTION("kernels", "DIR",
                              "use the files in DIR in place of the built-in ones of those names")),
    .most_arguments = 1,
    .run = run,
};
