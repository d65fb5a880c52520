#include "cudaenv/compile/stats.h"

#include "cudaenv/base/files.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

#include <inttypes.h>

/* Each line of the file is a count, a tab and a name: that of a counter, or else a reason. The
 * number in the file's name is the version of this format. */
#define FILE_NAME "compile-stats.1"
#define FILE_LIMIT (64 * CE_KIB)
#define REASON_LIMIT 100
#define LOCK_ATTEMPTS 2000

static const char *const names[CE_COUNTERS] = {
    "direct",
    "tokens",
    "ir",
    "steps",
    "misses",
    "errors",
    "passed_through",
    "verified",
    "differences",
    "milliseconds_saved",
    "steps_here",
    "steps_on_cluster",
    "fallbacks",
    "waits_for_core",
    "milliseconds_for_core",
    "waits_for_memory",
    "milliseconds_for_memory",
    "remote_reads",
    "remote_hits",
    "remote_writes",
    "refused_reads",
    "refused_writes",
    "remote_failures",
};

static void add_named(struct ce_arena *arena, struct ce_compile_stats *stats, const char *name,
                      uint64_t count)
{
    for (size_t i = 0; i < CE_COUNTERS; i++) {
        if (ce_equal(names[i], name)) {
            stats->counts[i] += count;
            return;
        }
    }
    CE_EACH (each, &stats->reasons) {
        if (ce_equal(each->reason, name)) {
            each->count += count;
            return;
        }
    }
    if (stats->reasons.count < REASON_LIMIT)
        CE_PUSH(arena, &stats->reasons, (struct ce_reason_count){name, count});
}

/* The lock is held for microseconds, so a short poll serves even a wide build. */
static bool open_locked(const char *path, struct ce_file *file, struct ce_error *err)
{
    if (!ce_os_open(path, CE_OPEN_UPDATE, file, err))
        return false;
    for (unsigned i = 0; i < LOCK_ATTEMPTS; i++) {
        if (ce_os_try_lock(file, false) != CE_LOCK_BUSY)
            return true;
        ce_os_sleep(CE_SECOND / 1000);
    }
    return ce_fail(err, CE_FAILED, "another process keeps %s locked", path);
}

/* Lines that are not whole, as a kill can leave them, are skipped. */
static bool load(struct ce_arena *arena, const struct ce_file *file, struct ce_compile_stats *stats,
                 struct ce_error *err)
{
    char *text = CE_NEW(arena, char, FILE_LIMIT + 1);
    size_t size;
    if (!ce_os_read(file, 0, text, FILE_LIMIT, &size, err))
        return false;
    struct ce_strings lines = ce_words(arena, text, "\n");
    CE_EACH (line, &lines) {
        struct ce_strings fields = ce_split(arena, *line, '\t');
        uint64_t count;
        if (fields.count == 2 && ce_parse_u64(fields.items[0], &count))
            add_named(arena, stats, fields.items[1], count);
    }
    return true;
}

static bool save(const struct ce_file *file, const struct ce_compile_stats *stats,
                 struct ce_error *err)
{
    struct ce_buf text = {0};
    for (size_t i = 0; i < CE_COUNTERS; i++)
        ce_buf_format(&text, "%" PRIu64 "\t%s\n", stats->counts[i], names[i]);
    CE_EACH (each, &stats->reasons)
        ce_buf_format(&text, "%" PRIu64 "\t%s\n", each->count, each->reason);
    bool ok = ce_os_write(file, 0, text.data, text.size, err) && ce_os_resize(file, text.size, err);
    ce_buf_free(&text);
    return ok;
}

static int most_frequent_first(const void *a, const void *b)
{
    const struct ce_reason_count *first = a, *second = b;
    if (first->count != second->count)
        return first->count > second->count ? -1 : 1;
    return strcmp(first->reason, second->reason);
}

bool ce_compile_stats_read(const struct ce_context *context, bool zero,
                           struct ce_compile_stats *stats, struct ce_compile_log *log,
                           struct ce_error *err)
{
    struct ce_arena *arena = context->arena;
    *stats = (struct ce_compile_stats){0};
    const char *folder;
    if (!ce_cache_folder(context, &folder, err))
        return false;
    const char *path = ce_path_join(arena, folder, FILE_NAME);
    struct ce_file file = {0};
    struct ce_buf lines = {0};
    bool ok =
        ce_type_of(path) == CE_ABSENT ||
        ((zero ? open_locked(path, &file, err) : ce_os_open(path, CE_OPEN_READ, &file, err)) &&
         load(arena, &file, stats, err) &&
         (!log || ce_compile_log_load(arena, folder, &lines, err)) &&
         (!zero || (ce_compile_log_clear(arena, folder, err) && ce_os_resize(&file, 0, err))));
    ce_os_close_quietly(&file);
    CE_SORT(&stats->reasons, most_frequent_first);
    if (log)
        *log = ce_compile_log_parse(arena, &lines);
    ce_buf_free(&lines);
    return ok;
}

void ce_compile_stats_add(const struct ce_context *context, const struct ce_compile_stats *added,
                          const struct ce_logged_compile *compile)
{
    struct ce_arena *arena = context->arena;
    struct ce_compile_stats stats = {0};
    struct ce_file file = {0};
    struct ce_error err;
    const char *folder, *line = compile ? ce_compile_log_line(arena, compile) : NULL;
    if (!ce_cache_folder(context, &folder, &err))
        return;
    const char *path = ce_path_join(arena, folder, FILE_NAME);
    if (ce_make_parents(path, &err) && open_locked(path, &file, &err) &&
        load(arena, &file, &stats, &err)) {
        for (size_t i = 0; i < CE_COUNTERS; i++)
            stats.counts[i] += added->counts[i];
        CE_EACH (each, &added->reasons)
            add_named(arena, &stats, each->reason, each->count);
        if (save(&file, &stats, &err) && line)
            ce_compile_log_append(arena, folder, line, &err);
    }
    ce_os_close_quietly(&file);
}
