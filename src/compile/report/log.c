#include "cudaenv/compile/log.h"

#include "cudaenv/base/files.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

/* Each line is one compile in JSON. A full file takes the place of the older one, so the log never
 * has more than twice FILE_LIMIT. The number in the names is the version of this format. */
#define NEWER_NAME "compile-log.1"
#define OLDER_NAME "compile-log.1.old"
#define FILE_LIMIT (8 * CE_MIB)
#define COMPILE_LIMIT 10000
#define STEP_LIMIT 256
#define TEXT_LIMIT 2000
/* No time is larger, so sums of times fit into 64 bits as microseconds. */
#define TIME_LIMIT 1e11

static json_t *step_json(const struct ce_logged_step *step)
{
    return json_pack("{so so sb sb sf sf sf sf sf sf sI}", "name", ce_json_text(step->name),
                     "target", ce_json_text(step->target), "reused", step->reused, "on_cluster",
                     step->on_cluster, "start", step->start, "seconds", step->seconds,
                     "waited_for_core", step->waited_for_core, "waited_for_memory",
                     step->waited_for_memory, "cpu_seconds", step->cpu_seconds, "seconds_saved",
                     step->seconds_saved, "peak_memory", (json_int_t)step->peak_memory);
}

static json_t *compile_json(const struct ce_logged_compile *compile)
{
    json_t *steps = json_array();
    CE_EACH (step, &compile->steps)
        json_array_append_new(steps, step_json(step));
    return json_pack("{so so so so so so sI sf sf sI so}", "source", ce_json_text(compile->source),
                     "output", ce_json_text(compile->output), "outcome",
                     ce_json_text(compile->outcome), "layer", ce_json_text(compile->layer),
                     "reason", ce_json_text(compile->reason), "reuse", ce_json_text(compile->reuse),
                     "started_ms", (json_int_t)compile->started_ms, "seconds", compile->seconds,
                     "seconds_saved", compile->seconds_saved, "peak_memory",
                     (json_int_t)compile->peak_memory, "steps", steps);
}

json_t *ce_compile_log_json(const struct ce_compile_log *log)
{
    json_t *compiles = json_array();
    CE_EACH (compile, log)
        json_array_append_new(compiles, compile_json(compile));
    return compiles;
}

static int add_to_buf(const char *bytes, size_t size, void *buf)
{
    ce_buf_add_bytes(buf, bytes, size);
    return 0;
}

/* The line break comes first, so that a line which a kill has cut short spoils no other. */
const char *ce_compile_log_line(struct ce_arena *arena, const struct ce_logged_compile *compile)
{
    struct ce_logged_compile bounded = *compile;
    const char **texts[] = {&bounded.source, &bounded.output, &bounded.reason, &bounded.reuse};
    for (size_t i = 0; i < CE_COUNT(texts); i++)
        if (strlen(*texts[i]) > TEXT_LIMIT)
            *texts[i] = ce_format(arena, "%.*s...", TEXT_LIMIT, *texts[i]);
    bounded.steps.count = CE_MIN(bounded.steps.count, STEP_LIMIT);
    struct ce_buf line = {0};
    json_t *json = compile_json(&bounded);
    ce_buf_add_char(&line, '\n');
    json_dump_callback(json, add_to_buf, &line, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(json);
    return ce_buf_finish(&line, arena);
}

bool ce_compile_log_append(struct ce_arena *arena, const char *folder, const char *line,
                           struct ce_error *err)
{
    const char *path = ce_path_join(arena, folder, NEWER_NAME);
    const size_t size = strlen(line);
    struct ce_stat stat;
    if (!ce_os_stat(path, &stat, err))
        return false;
    if (stat.type != CE_ABSENT && stat.type != CE_REGULAR)
        return ce_fail(err, CE_EXISTS, "%s is not a plain file", path);
    bool is_full = stat.type == CE_REGULAR && stat.size + size > FILE_LIMIT;
    if (is_full && !ce_move(path, ce_path_join(arena, folder, OLDER_NAME), err))
        return false;
    /* On a network file system, only an open file is sure to show its present size. */
    struct ce_file file = {0};
    bool ok = (is_full || stat.type == CE_ABSENT ? ce_cache_create_file(folder, path, &file, err)
                                                 : ce_os_open(path, CE_OPEN_UPDATE, &file, err)) &&
              ce_os_file_stat(&file, &stat, err) &&
              ce_os_write(&file, stat.size, line, size, err) && ce_os_close(&file, err);
    ce_os_close_quietly(&file);
    return ok;
}

static const char *const names[] = {OLDER_NAME, NEWER_NAME};

bool ce_compile_log_load(struct ce_arena *arena, const char *folder, struct ce_buf *text,
                         struct ce_error *err)
{
    for (size_t i = 0; i < CE_COUNT(names); i++)
        if (!ce_read_range(ce_path_join(arena, folder, names[i]), 0, FILE_LIMIT, text, err) &&
            err->kind != CE_NOT_FOUND)
            return false;
    return true;
}

bool ce_compile_log_clear(struct ce_arena *arena, const char *folder, struct ce_error *err)
{
    for (size_t i = 0; i < CE_COUNT(names); i++)
        if (!ce_os_remove_file(ce_path_join(arena, folder, names[i]), err) &&
            err->kind != CE_NOT_FOUND)
            return false;
    return true;
}

/* These take one member of an object. A missing or wrong one clears `ok`. */
struct reader {
    struct ce_arena *arena;
    const json_t *object;
    bool ok;
};

static const char *take_text(struct reader *reader, const char *name)
{
    const char *text = json_string_value(json_object_get(reader->object, name));
    reader->ok &= text != NULL;
    return text ? ce_copy(reader->arena, text) : "";
}

static double take_time(struct reader *reader, const char *name)
{
    const json_t *member = json_object_get(reader->object, name);
    double time = json_number_value(member);
    reader->ok &= json_is_number(member) && time >= 0 && time < TIME_LIMIT;
    return time;
}

static uint64_t take_count(struct reader *reader, const char *name)
{
    json_int_t count = json_integer_value(json_object_get(reader->object, name));
    return (uint64_t)CE_MAX(count, 0);
}

static struct ce_logged_step take_step(struct reader *reader)
{
    struct ce_logged_step step = {.name = take_text(reader, "name")};
    step.target = take_text(reader, "target");
    step.reused = json_is_true(json_object_get(reader->object, "reused"));
    step.on_cluster = json_is_true(json_object_get(reader->object, "on_cluster"));
    step.start = take_time(reader, "start");
    step.seconds = take_time(reader, "seconds");
    step.waited_for_core = take_time(reader, "waited_for_core");
    step.waited_for_memory = take_time(reader, "waited_for_memory");
    step.cpu_seconds = take_time(reader, "cpu_seconds");
    step.seconds_saved = take_time(reader, "seconds_saved");
    step.peak_memory = take_count(reader, "peak_memory");
    return step;
}

static void take_line(struct ce_arena *arena, const char *line, size_t size,
                      struct ce_compile_log *log)
{
    json_t *json = json_loadb(line, size, 0, NULL);
    struct reader reader = {arena, json, true};
    struct ce_logged_compile compile = {.source = take_text(&reader, "source")};
    compile.output = take_text(&reader, "output");
    compile.outcome = take_text(&reader, "outcome");
    compile.layer = take_text(&reader, "layer");
    compile.reason = take_text(&reader, "reason");
    compile.reuse = take_text(&reader, "reuse");
    compile.started_ms = take_count(&reader, "started_ms");
    reader.ok &= compile.started_ms < (uint64_t)TIME_LIMIT * 1000;
    compile.seconds = take_time(&reader, "seconds");
    compile.seconds_saved = take_time(&reader, "seconds_saved");
    compile.peak_memory = take_count(&reader, "peak_memory");
    const json_t *steps = json_object_get(json, "steps");
    for (size_t i = 0; reader.ok && i < json_array_size(steps); i++) {
        reader.object = json_array_get(steps, i);
        CE_PUSH(arena, &compile.steps, take_step(&reader));
    }
    if (reader.ok)
        CE_PUSH(arena, log, compile);
    json_decref(json);
}

struct ce_compile_log ce_compile_log_parse(struct ce_arena *arena, const struct ce_buf *text)
{
    struct ce_compile_log log = {0};
    const char *start = ce_buf_text(text), *end = start + text->size, *at = end;
    for (size_t lines = 0; at > start && lines < COMPILE_LIMIT;)
        lines += *--at == '\n';
    for (const char *next; at < end; at = next) {
        next = memchr(at + 1, '\n', (size_t)(end - at - 1));
        next = next ? next : end;
        take_line(arena, at, (size_t)(next - at), &log);
    }
    return log;
}
