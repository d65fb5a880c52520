#include "cudaenv/selftest/report.h"

#include "cudaenv/core/text.h"

const char *ce_outcome_name(enum ce_outcome outcome)
{
    static const char *const names[] = {"passed", "failed", "skipped"};
    return names[outcome];
}

json_t *ce_report_json(const struct ce_report *report)
{
    json_t *checks = json_array();
    CE_EACH (result, report)
        json_array_append_new(checks,
                              json_pack("{ss so ss sb so so sf sf}", "name", result->check, "gpu",
                                        result->gpu < 0 ? json_null() : json_integer(result->gpu),
                                        "status", ce_outcome_name(result->outcome), "built",
                                        result->built, "reason", ce_json_text(result->reason),
                                        "hint", ce_json_text(result->hint), "build_seconds",
                                        result->build_seconds, "run_seconds", result->run_seconds));
    json_t *json = json_pack(
        "{ss so sb si si si so}", "version", ce_version_show(report->release).text, "host_compiler",
        ce_json_text(report->compiler.path), "compat", report->compat, "passed",
        (int)report->totals[CE_CHECK_PASSED], "failed", (int)report->totals[CE_CHECK_FAILED],
        "skipped", (int)report->totals[CE_CHECK_SKIPPED], "checks", checks);
    json_object_update_new(json, ce_gpus_json(&report->gpus));
    return json;
}

static const char *title(struct ce_arena *arena, const struct ce_report *report,
                         const struct ce_result *result)
{
    return report->gpus.count > 1 && result->gpu >= 0
               ? ce_format(arena, "%s on GPU %d", result->check, result->gpu)
               : result->check;
}

/* XML 1.0 has no way to write most control characters. */
static const char *xml_text(struct ce_arena *arena, const char *text)
{
    struct ce_buf xml = {0};
    for (const char *c = ce_valid_utf8(arena, text); *c; c++) {
        if (strchr("<>&\"'", *c))
            ce_buf_format(&xml, "&#%d;", *c);
        else if ((unsigned char)*c >= ' ' || *c == '\n' || *c == '\t')
            ce_buf_add_char(&xml, *c);
    }
    return ce_buf_finish(&xml, arena);
}

const char *ce_report_junit(struct ce_arena *arena, const struct ce_report *report)
{
    struct ce_buf xml = {0};
    struct ce_version_text release = ce_version_show(report->release);
    ce_buf_add(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    ce_buf_format(&xml,
                  "  <testsuite name=\"CUDA %s\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" "
                  "skipped=\"%zu\">\n",
                  release.text, report->count, report->totals[CE_CHECK_FAILED],
                  report->totals[CE_CHECK_SKIPPED]);
    CE_EACH (result, report) {
        ce_buf_format(&xml,
                      "    <testcase classname=\"cudaenv.selftest\" name=\"%s\" time=\"%.6f\">",
                      title(arena, report, result), result->run_seconds);
        if (result->outcome == CE_CHECK_SKIPPED)
            ce_buf_format(&xml, "<skipped message=\"%s\"/>",
                          xml_text(arena, result->reason ? result->reason : ""));
        else if (result->outcome == CE_CHECK_FAILED)
            ce_buf_format(&xml, "<failure message=\"%s\">%s\n%s</failure>",
                          xml_text(arena, result->reason), xml_text(arena, result->hint),
                          xml_text(arena, result->log));
        ce_buf_add(&xml, "</testcase>\n");
    }
    ce_buf_add(&xml, "  </testsuite>\n</testsuites>\n");
    return ce_buf_finish(&xml, arena);
}

static void add_measure(json_t *measures, const char *name, double seconds)
{
    json_array_append_new(
        measures, json_pack("{ss ss sf}", "name", name, "unit", "ms", "value", seconds * 1000));
}

const char *ce_report_benchmark(struct ce_arena *arena, const struct ce_report *report)
{
    json_t *measures = json_array();
    CE_EACH (result, report) {
        if (result->built && result->gpu <= 0)
            add_measure(measures, ce_format(arena, "%s: build", result->check),
                        result->build_seconds);
        if (result->outcome == CE_CHECK_PASSED)
            add_measure(measures, ce_format(arena, "%s: run", title(arena, report, result)),
                        result->run_seconds);
    }
    return ce_json_finish(arena, measures);
}
