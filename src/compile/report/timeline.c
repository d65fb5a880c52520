#include "cudaenv/compile/timeline.h"

#include "cudaenv/base/embedded.h"
#include "cudaenv/base/path.h"
#include "cudaenv/core/text.h"

/* With no "<" in it, JSON cannot end the element of a page that holds it. */
static int add_escaped(const char *bytes, size_t size, void *text)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            ce_buf_add(text, "\\u003c");
        else
            ce_buf_add_char(text, bytes[i]);
    }
    return 0;
}

/* Releases the caller's reference. */
static void add_json(struct ce_buf *text, json_t *value)
{
    json_dump_callback(value, add_escaped, text, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(value);
}

static const char *asset(const char *name)
{
    for (const struct ce_embedded_file *file = ce_embedded_files; file->path; file++)
        if (ce_equal(ce_path_name(file->path), name))
            return (const char *)file->text;
    return "";
}

/* The modules become one script, in which they need not import each other. */
static void add_module(struct ce_arena *arena, struct ce_buf *page, const char *name)
{
    const struct ce_strings lines = ce_words(arena, asset(name), "\n");
    CE_EACH (line, &lines)
        if (!ce_after(*line, "import "))
            ce_buf_format(page, "%s\n", *line);
}

const char *ce_timeline_page(struct ce_arena *arena, const struct ce_compile_log *log)
{
    struct ce_buf page = {0};
    ce_buf_format(&page, "%s<style>\n%s</style>\n", asset("page.html"), asset("page.css"));
    ce_buf_add(&page, "<script id=\"log\" type=\"application/json\">");
    add_json(&page, ce_compile_log_json(log));
    ce_buf_add(&page, "</script>\n<script type=\"module\">\n");
    add_module(arena, &page, "page.model.mjs");
    add_module(arena, &page, "page.charts.mjs");
    add_module(arena, &page, "page.tables.mjs");
    ce_buf_add(&page, "</script>\n");
    return ce_buf_finish(&page, arena);
}

/* A trace shows each of these as a process. The spans of one of its threads must nest, so spans
 * that overlap are dealt out to several threads, which are called lanes here. */
enum group {
    FILES,
    RUNNING_HERE,
    ON_CLUSTER,
    WAITING,
    REUSED,
    GROUPS,
};

/* Times are in microseconds, since the first compile began. */
struct span {
    enum group group;
    int64_t start;
    int64_t end;
    const char *name;
    const struct ce_logged_compile *compile;
    const struct ce_logged_step *step; /* It is NULL for a whole compile. */
};

/* A step starts or ends on this machine. */
struct edge {
    int64_t time;
    int steps;
    double megabytes;
};

struct trace {
    struct ce_arena *arena;
    uint64_t origin;
    struct {
        CE_VECTOR(struct span);
    } spans;
    struct {
        CE_VECTOR(struct edge);
    } edges;
    struct {
        CE_VECTOR(int64_t);
    } lanes[GROUPS]; /* Each item is the time from which that lane is free. */
    struct ce_buf text;
    size_t events;
};

static void add_event(struct trace *trace, json_t *event)
{
    ce_buf_add(&trace->text, trace->events++ ? ",\n" : "\n");
    add_json(&trace->text, event);
}

static struct span add_span(struct trace *trace, struct span span, double start, double end)
{
    double offset = (double)(span.compile->started_ms - trace->origin) / 1000;
    span.start = (int64_t)((offset + start) * 1e6);
    span.end = CE_MAX((int64_t)((offset + end) * 1e6), span.start + 1);
    CE_PUSH(trace->arena, &trace->spans, span);
    return span;
}

static void add_step(struct trace *trace, const struct ce_logged_compile *compile,
                     const struct ce_logged_step *step)
{
    const double has_core = step->start + step->waited_for_core;
    const double runs = has_core + step->waited_for_memory;
    struct span span = {.group = WAITING, .name = "for a core", .compile = compile, .step = step};
    if (step->waited_for_core > 0)
        add_span(trace, span, step->start, has_core);
    span.name = "for memory";
    if (step->waited_for_memory > 0)
        add_span(trace, span, has_core, runs);
    span.name = step->name;
    span.group = step->on_cluster ? ON_CLUSTER : RUNNING_HERE;
    if (step->reused)
        span.group = REUSED;
    span = add_span(trace, span, runs, step->start + step->seconds);
    if (span.group != RUNNING_HERE)
        return;
    const double megabytes = (double)step->peak_memory / 1e6;
    CE_PUSH(trace->arena, &trace->edges, (struct edge){span.start, 1, megabytes});
    CE_PUSH(trace->arena, &trace->edges, (struct edge){span.end, -1, -megabytes});
}

static json_t *details_of(const struct span *span)
{
    const struct ce_logged_compile *compile = span->compile;
    const struct ce_logged_step *step = span->step;
    if (!step)
        return json_pack("{ss ss ss ss ss sf sI}", "source", compile->source, "output",
                         compile->output, "outcome", compile->outcome, "reason", compile->reason,
                         "reuse", compile->reuse, "seconds_saved", compile->seconds_saved,
                         "peak_memory", (json_int_t)compile->peak_memory);
    return json_pack("{ss ss ss sf sf sI}", "source", compile->source, "step", step->name, "target",
                     step->target, "cpu_seconds", step->cpu_seconds, "seconds_saved",
                     step->seconds_saved, "peak_memory", (json_int_t)step->peak_memory);
}

/* Spans come in the order of their starts. A thread's number must be unique in the whole trace. */
static void write_span(struct trace *trace, const struct span *span)
{
    static const char *const titles[GROUPS] = {
        "Files", "Steps on this machine", "Steps on the cluster", "Waiting steps", "Reused steps",
    };
    __typeof__(&trace->lanes[0]) lanes = &trace->lanes[span->group];
    size_t lane = 0;
    while (lane < lanes->count && lanes->items[lane] > span->start)
        lane++;
    const int process = (int)span->group + 1;
    const json_int_t thread = process * (json_int_t)1000000 + (json_int_t)lane;
    if (!lanes->count)
        add_event(trace, json_pack("{ss ss si s{ss}}", "ph", "M", "name", "process_name", "pid",
                                   process, "args", "name", titles[span->group]));
    if (lane == lanes->count) {
        CE_PUSH(trace->arena, lanes, 0);
        add_event(trace, json_pack("{ss ss si sI s{ss}}", "ph", "M", "name", "thread_name", "pid",
                                   process, "tid", thread, "args", "name", "lane"));
    }
    lanes->items[lane] = span->end;
    add_event(trace, json_pack("{ss ss ss si sI sI sI so}", "ph", "X", "name", span->name, "cat",
                               span->step ? "step" : "file", "pid", process, "tid", thread, "ts",
                               (json_int_t)span->start, "dur",
                               (json_int_t)(span->end - span->start), "args", details_of(span)));
}

static void write_counter(struct trace *trace, int64_t time, const char *name, const char *unit,
                          double value)
{
    add_event(trace,
              json_pack("{ss ss si sI s{sI}}", "ph", "C", "name", name, "pid", RUNNING_HERE + 1,
                        "ts", (json_int_t)time, "args", unit, (json_int_t)CE_MAX(value + 0.5, 0)));
}

static void write_counters(struct trace *trace)
{
    struct edge sum = {0};
    for (size_t i = 0; i < trace->edges.count; i++) {
        const struct edge *edge = &trace->edges.items[i];
        sum.steps += edge->steps;
        sum.megabytes += edge->megabytes;
        if (i + 1 < trace->edges.count && edge[1].time == edge->time)
            continue;
        write_counter(trace, edge->time, "Running", "steps", sum.steps);
        write_counter(trace, edge->time, "Sum of peak memory", "MB", sum.megabytes);
    }
}

static int by_start(const void *a, const void *b)
{
    const struct span *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static int by_time(const void *a, const void *b)
{
    const struct edge *first = a, *second = b;
    return (first->time > second->time) - (first->time < second->time);
}

const char *ce_timeline_trace(struct ce_arena *arena, const struct ce_compile_log *log)
{
    struct trace trace = {.arena = arena, .origin = UINT64_MAX};
    CE_EACH (compile, log)
        trace.origin = CE_MIN(trace.origin, compile->started_ms);
    CE_EACH (compile, log) {
        const char *name = ce_path_name(*compile->source ? compile->source : compile->output);
        const struct span span = {
            .group = FILES, .name = *name ? name : "nvcc", .compile = compile};
        add_span(&trace, span, 0, compile->seconds);
        CE_EACH (step, &compile->steps)
            add_step(&trace, compile, step);
    }
    CE_SORT(&trace.spans, by_start);
    CE_SORT(&trace.edges, by_time);
    ce_buf_add(&trace.text, "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[");
    CE_EACH (span, &trace.spans)
        write_span(&trace, span);
    write_counters(&trace);
    ce_buf_add(&trace.text, "\n]}\n");
    return ce_buf_finish(&trace.text, arena);
}
