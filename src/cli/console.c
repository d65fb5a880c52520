#include "console.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/net/address.h"
#include "cudaenv/os/os.h"

#include <ctype.h>
#include <pthread.h>
#include <stdio.h>

#define MOST_BARS 6
#define BAR_WIDTH 20
#define PLAIN_INTERVAL (5 * CE_SECOND)

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define SECRET_KEY_START "cudaenv-secret-1:"
#define LONGEST_PLAIN_WORD 20
#define LONGEST_NUMBER 10
/* A shorter secret could be an ordinary word of the message. */
#define SHORTEST_SECRET 6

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

static char *const *arguments;

void secrets_note_arguments(char *const *words)
{
    arguments = words;
}

/* Some values are quoted in lower case. */
static size_t common_start(const char *a, const char *b)
{
    size_t size = 0;
    while (a[size] && tolower((unsigned char)a[size]) == tolower((unsigned char)b[size]))
        size++;
    return size;
}

/* A message may quote only the start of a long text, so this takes any start of `given` that is at
 * least `least` bytes long. */
static const char *replace_starts(struct ce_arena *arena, const char *text, const char *given,
                                  size_t least, const char *shown)
{
    struct ce_buf result = {0};
    while (*text) {
        size_t size = common_start(text, given);
        if (size >= least)
            ce_buf_add(&result, shown);
        else
            ce_buf_add_char(&result, *text);
        text += size >= least ? size : 1;
    }
    return ce_buf_finish(&result, arena);
}

/* Knowing the whole of what was given tells where an address ends, also if it has spaces or lacks a
 * scheme. */
static const char *hide_given(struct ce_arena *arena, const char *text, const char *given)
{
    const char *key = strstr(given, SECRET_KEY_START);
    if (key)
        return replace_starts(arena, text, key, strlen(SECRET_KEY_START) + 1, CE_HIDDEN);
    if (!ce_looks_like_address(given) || strlen(given) < SHORTEST_SECRET)
        return text;
    const char *shown = ce_redact_address(arena, given);
    /* Other addresses start in the same way, so a match must reach well into what is hidden. */
    size_t least = common_start(given, shown) + 2 * (size_t)SHORTEST_SECRET;
    return replace_starts(arena, text, given, CE_MIN(least, strlen(given)), shown);
}

static const char *hide_variables(struct ce_arena *arena, const char *text)
{
    static const char *const secrets[] = {"CUDAENV_CACHE_TOKEN",   "CUDAENV_CACHE_PASSWORD",
                                          "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                                          "ACTIONS_RUNTIME_TOKEN", "GITHUB_TOKEN"};
    for (size_t i = 0; i < CE_COUNT(secrets); i++) {
        const char *value = ce_os_variable(secrets[i]);
        size_t size = value ? strlen(value = ce_trim(arena, value)) : 0;
        if (size >= SHORTEST_SECRET)
            text = replace_starts(arena, text, value, CE_MIN(size, LONGEST_PLAIN_WORD), CE_HIDDEN);
    }
    struct ce_strings environment = ce_os_environment(arena);
    CE_EACH (variable, &environment)
        if ((ce_after(*variable, "CUDAENV_") || ce_after(*variable, "AWS_")) &&
            strchr(*variable, '='))
            text = hide_given(arena, text, strchr(*variable, '=') + 1);
    return text;
}

const char *secrets_hide(struct ce_arena *arena, const char *text, bool is_error)
{
    for (char *const *word = arguments; word && *word; word++) {
        const char *equals = **word == '-' ? strchr(*word, '=') : NULL;
        const char *value = equals ? equals + 1 : *word;
        /* A key such as image:1@a looks like an address too, and is in its place unless it fails.
         */
        if (is_error || strstr(value, "://"))
            text = hide_given(arena, text, value);
    }
    return ce_redact_text(arena, hide_variables(arena, text));
}

/* This takes a version, a size or a time. */
static bool is_number(const char *word)
{
    size_t digits = strspn(word, "0123456789."), unit = strspn(word + digits, LOWER "KMGTB");
    return digits && digits <= LONGEST_NUMBER && unit <= strlen("MiB") && !word[digits + unit];
}

const char *secrets_show_stray(struct ce_arena *arena, const char *word)
{
    bool plain = strlen(word) <= LONGEST_PLAIN_WORD && !word[strspn(word, LOWER "-")];
    if (plain || is_number(word) || ce_type_of(word) != CE_ABSENT)
        return word;
    const char *shown = ce_redact_address(arena, word), *host = strstr(shown, "://");
    if (!host)
        return CE_HIDDEN;
    host += strlen("://");
    return ce_copy_bytes(arena, shown, (size_t)(host - shown) + strcspn(host, "/"));
}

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
