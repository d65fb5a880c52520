#include "console.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"
#include "secrets.h"

#include <pthread.h>
#include <stdio.h>

#define MOST_BARS 6
#define BAR_WIDTH 20
#define PLAIN_INTERVAL (5 * CE_SECOND)

/* One display of progress, from its first report to its end. */
struct display {
    int64_t started;
    int64_t last_line;
    uint64_t received_at_start;
    unsigned rows_drawn;
    struct ce_arena arena;
    struct ce_strings announced;
};

static struct {
    pthread_mutex_t mutex;
    enum ce_level least;
    struct display display;
} console = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static unsigned width(void)
{
    return ce_os_variable("CI") ? 0 : ce_os_terminal_width();
}

static void erase_bars(void)
{
    if (console.display.rows_drawn)
        fprintf(stderr, "\033[%uA\r\033[J", console.display.rows_drawn);
    console.display.rows_drawn = 0;
}

/* Control characters from files, servers or arguments must not drive the terminal or forge a line.
 */
static void print_line(const char *label, const char *colour, const char *text, bool several_lines)
{
    struct ce_buf line = {0};
    bool coloured = *label && width() && !ce_os_variable("NO_COLOR");
    ce_buf_format(&line, "%s%s%s", coloured ? colour : "", label, coloured ? "\033[0m" : "");
    for (const char *c = text; *c; c++) {
        if ((unsigned char)*c >= ' ' || *c == '\t' || (several_lines && *c == '\n'))
            ce_buf_add_char(&line, *c);
        else
            ce_buf_format(&line, "\\x%02x", *c);
    }
    erase_bars();
    fprintf(stderr, "%s\n", ce_buf_text(&line));
    ce_buf_free(&line);
}

static void on_message(void *user, enum ce_level level, const char *text)
{
    (void)user;
    struct ce_arena arena = {0};
    pthread_mutex_lock(&console.mutex);
    if (level >= console.least)
        print_line(level == CE_NOTICE ? "notice: " : "", "\033[1;33m",
                   secrets_hide(&arena, text, false), level == CE_DETAIL);
    pthread_mutex_unlock(&console.mutex);
    ce_arena_free(&arena);
}

void console_error(const struct ce_error *err)
{
    struct ce_arena arena = {0};
    print_line("error: ", "\033[1;31m", secrets_hide(&arena, err->message, true), false);
    if (*err->hint)
        print_line("hint: ", "\033[1m", secrets_hide(&arena, err->hint, true), false);
    ce_arena_free(&arena);
}

static struct ce_progress sum_of(const struct ce_progress *items, size_t count)
{
    struct ce_progress sum = {.name = "total"};
    for (size_t i = 0; i < count; i++) {
        sum.total += items[i].total;
        sum.received += items[i].received;
        sum.done += items[i].done;
    }
    return sum;
}

static const char *describe_pace(struct ce_arena *arena, const struct ce_progress *sum, int64_t now)
{
    double seconds = (double)(now - console.display.started) / CE_SECOND;
    double rate = seconds > 0.05 ? (double)sum->done / seconds : 0;
    /* Bytes that an earlier run downloaded go by quickly, and would flatter the rate. */
    if (rate > 0 && console.display.received_at_start &&
        console.display.received_at_start < sum->total / 10 * 9)
        rate = CE_MIN(rate, (double)(sum->received - console.display.received_at_start) / seconds);
    if (rate < 1)
        return "";
    unsigned left =
        (unsigned)CE_MIN((double)(sum->total - CE_MIN(sum->done, sum->total)) / rate + 0.5, 359999);
    return ce_format(arena, ", %s/s, %u:%02u left", ce_format_size(arena, (uint64_t)rate),
                     left / 60, left % 60);
}

/* "#" is done; "-" has arrived and waits its turn. */
static void draw_bar(struct ce_arena *arena, const struct ce_progress *item, const char *pace)
{
    char bar[BAR_WIDTH + 1] = "";
    for (uint64_t i = 0; i < BAR_WIDTH; i++) {
        uint64_t mark = item->total * (i + 1) / BAR_WIDTH;
        bar[i] = (char)(item->done >= mark ? '#' : item->received >= mark ? '-' : ' ');
    }
    const char *row =
        ce_format(arena, "%-10.10s [%s] %s / %s%s", item->name, bar,
                  ce_format_size(arena, item->done), ce_format_size(arena, item->total), pace);
    fprintf(stderr, "%.*s\n", (int)width() - 1, row);
    console.display.rows_drawn++;
}

static void draw_bars(struct ce_arena *arena, const struct ce_progress *items, size_t count,
                      int64_t now)
{
    struct ce_progress sum = sum_of(items, count);
    erase_bars();
    for (size_t i = 0; count > 1 && i < count && console.display.rows_drawn < MOST_BARS; i++)
        if (items[i].received && !items[i].finished)
            draw_bar(arena, &items[i], "");
    draw_bar(arena, count > 1 ? &sum : items, describe_pace(arena, &sum, now));
}

static void print_plain(struct ce_arena *arena, const struct ce_progress *items, size_t count,
                        int64_t now)
{
    struct display *display = &console.display;
    struct ce_progress sum = sum_of(items, count);
    for (size_t i = 0; i < count; i++) {
        if (items[i].finished && !ce_strings_has(&display->announced, items[i].name)) {
            fprintf(stderr, "  %s: %s\n", items[i].name, ce_format_size(arena, items[i].total));
            CE_PUSH(&display->arena, &display->announced, items[i].name);
        }
    }
    if (now - display->last_line >= PLAIN_INTERVAL) {
        fprintf(stderr, "  %s of %s%s\n", ce_format_size(arena, sum.done),
                ce_format_size(arena, sum.total), describe_pace(arena, &sum, now));
        display->last_line = now;
    }
}

static void on_progress(void *user, const struct ce_progress *items, size_t count)
{
    (void)user;
    struct ce_arena arena = {0};
    struct display *display = &console.display;
    int64_t now = ce_os_ticks();
    pthread_mutex_lock(&console.mutex);
    if (!display->started) {
        display->started = display->last_line = now;
        display->received_at_start = sum_of(items, count).received;
    }
    if (!count) {
        erase_bars();
        ce_arena_free(&display->arena);
        *display = (struct display){0};
    } else if (console.least <= CE_STATUS) {
        (width() ? draw_bars : print_plain)(&arena, items, count, now);
    }
    pthread_mutex_unlock(&console.mutex);
    ce_arena_free(&arena);
}

struct ce_events console_events(enum ce_level least)
{
    console.least = least;
    return (struct ce_events){on_message, on_progress, NULL};
}
