#include "forecast.h"

#include "compile/call/job.h"
#include "cudaenv/base/path.h"
#include "cudaenv/cache/cache.h"
#include "cudaenv/core/text.h"

/* The file is a table of a fixed size, in which a new row replaces any other with its hash. So it
 * needs no lock and no collection. The number in its name is the version of struct row. */
#define FILE_NAME "compile-costs.1"
#define ROWS 16384

struct row {
    uint64_t key;
    uint32_t mebibytes;
    uint32_t milliseconds;
};

/* The rates are for a byte of input. Templates make cicc's vary by a factor of ten, and those given
 * are near the top of that. */
static const struct {
    uint64_t least_memory;
    uint64_t memory_rate;
    int64_t nanoseconds_rate;
} guesses[] = {
    [CE_TOOL_PREPROCESSOR] = {96 * CE_MIB, 0, 0}, [CE_TOOL_CUDAFE] = {64 * CE_MIB, 60, 500},
    [CE_TOOL_CICC] = {96 * CE_MIB, 300, 2000},    [CE_TOOL_PTXAS] = {64 * CE_MIB, 30, 2000},
    [CE_TOOL_FATBINARY] = {32 * CE_MIB, 0, 0},    [CE_TOOL_HOST_COMPILER] = {96 * CE_MIB, 80, 700},
};

static uint64_t input_size(const struct ce_action *action)
{
    struct ce_stat stat;
    struct ce_error ignored;
    return action->inputs.count && ce_os_stat_target(action->inputs.items[0], &stat, &ignored)
               ? stat.size
               : 0;
}

/* Similar actions have the same options, and inputs within a factor of two. The very same has the
 * same names of files too, in whichever folder. */
static uint64_t key_of(const struct ce_action *action, uint64_t size, bool very_same)
{
    struct ce_buf text = {0};
    unsigned magnitude = 0;
    while (size >>= 1)
        magnitude++;
    ce_buf_format(&text, "%d %u %d", action->tool, magnitude, very_same);
    CE_EACH (word, &action->words)
        if (very_same || !strpbrk(*word, "/."))
            ce_put_text(&text, ce_path_name(*word));
    const struct ce_digest digest = ce_digest_finish(&text);
    uint64_t key;
    memcpy(&key, digest.bytes, sizeof key);
    return key;
}

static bool open_table(const struct ce_job *job, enum ce_open_mode mode, struct ce_arena *arena,
                       struct ce_file *table)
{
    struct ce_context context = *job->context;
    struct ce_error ignored;
    const char *folder;
    context.arena = arena;
    return context.home && ce_cache_folder(&context, &folder, &ignored) &&
           ce_os_open(ce_path_join(arena, folder, FILE_NAME), mode, table, &ignored);
}

static struct row read_row(const struct ce_file *table, uint64_t key)
{
    struct row row;
    struct ce_error ignored;
    size_t size;
    bool found = ce_os_read(table, key % ROWS * sizeof row, &row, sizeof row, &size, &ignored) &&
                 size == sizeof row && row.key == key;
    return found ? row : (struct row){.key = key};
}

struct ce_forecast ce_forecast_of(const struct ce_job *job, const struct ce_action *action)
{
    uint64_t size = input_size(action);
    struct ce_forecast forecast = {guesses[action->tool].least_memory +
                                       guesses[action->tool].memory_rate * size,
                                   guesses[action->tool].nanoseconds_rate * (int64_t)size};
    struct ce_arena arena = {0};
    struct ce_file table = {0};
    if (open_table(job, CE_OPEN_READ, &arena, &table)) {
        const struct row same = read_row(&table, key_of(action, size, true));
        const struct row similar = read_row(&table, key_of(action, size, false));
        if (same.mebibytes || similar.mebibytes)
            forecast.memory = (same.mebibytes ? same.mebibytes : similar.mebibytes) * CE_MIB;
        if (same.milliseconds)
            forecast.duration = same.milliseconds * (CE_SECOND / 1000);
    }
    ce_os_close_quietly(&table);
    ce_arena_free(&arena);
    return forecast;
}

/* For similar actions, a higher peak counts at once and a lower one by degrees. */
void ce_forecast_learn(const struct ce_job *job, const struct ce_action *action,
                       struct ce_forecast measured)
{
    struct ce_arena arena = {0};
    struct ce_file table = {0};
    struct ce_error ignored;
    uint64_t size = input_size(action);
    uint32_t mebibytes = (uint32_t)((measured.memory + CE_MIB - 1) / CE_MIB);
    if (job->results && ce_results_can_keep(job->results) &&
        open_table(job, CE_OPEN_UPDATE, &arena, &table)) {
        struct row rows[] = {read_row(&table, key_of(action, size, true)),
                             read_row(&table, key_of(action, size, false))};
        if (measured.duration)
            rows[0].milliseconds = (uint32_t)(measured.duration / (CE_SECOND / 1000) + 1);
        if (mebibytes) {
            rows[0].mebibytes = mebibytes;
            rows[1].mebibytes = CE_MAX(mebibytes, rows[1].mebibytes / 2 + mebibytes / 2);
        }
        for (size_t i = 0; i < CE_COUNT(rows); i++)
            ce_os_write(&table, rows[i].key % ROWS * sizeof *rows, &rows[i], sizeof *rows,
                        &ignored);
    }
    ce_os_close_quietly(&table);
    ce_arena_free(&arena);
}
