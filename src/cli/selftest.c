#include "toolkits.h"

#include "cudaenv/files.h"
#include "cudaenv/text.h"

static void print_report(struct call *call, const struct ce_report *report)
{
    const struct ce_host_compiler *compiler = &report->compiler;
    call_print(call, "CUDA %s with %s", ce_version_show(report->release).text,
               compiler->path ? ce_format(call->arena, "%s (%s)", compiler->path, compiler->name)
                              : "no host compiler");
    CE_EACH (result, report) {
        const char *gpu = result->gpu < 0 ? "" : ce_format(call->arena, "GPU %d  ", result->gpu);
        const char *detail = result->reason
                                 ? result->reason
                                 : ce_format(call->arena, "%.1f ms", result->run_seconds * 1000);
        call_print(call, "  %-8s %-21s %s%s", ce_outcome_name(result->outcome), result->check, gpu,
                   detail);
    }
    call_print(call, "%s", report_summary(call->arena, report));
}

static bool write_if_asked(const struct call *call, const char *option, const char *text,
                           struct ce_error *err)
{
    const char *path = call_value(call, option);
    return !path ||
           (ce_make_parents(path, err) && ce_os_output(path, false, text, strlen(text), err));
}

static bool run(struct call *call, struct ce_error *err)
{
    struct ce_selftest_options options = {call_has(call, "quick"), call_has(call, "require-gpu"),
                                          call_value(call, "kernels")};
    struct ce_toolkit toolkit;
    struct ce_report report;
    if (!call_toolkit(call, &toolkit, err))
        return false;
    ce_say(&call->context, CE_STATUS, "Building the test kernels");
    if (!ce_selftest(&call->context, &toolkit, &options, &report, err))
        return false;
    print_report(call, &report);
    call_answer(call, ce_report_json(&report));
    return write_if_asked(call, "junit", ce_report_junit(call->arena, &report), err) &&
           write_if_asked(call, "bench-json", ce_report_benchmark(call->arena, &report), err) &&
           ce_report_verdict(&report, &options, err);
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
