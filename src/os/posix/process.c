/* Running other programs. */
#include "posix.h"
#include "signals.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define NEVER INT64_MAX

/* One output stream of a child. Both ends are -1 where it is not captured, or no longer open. */
struct capture {
    struct ce_buf *bytes;
    int ends[2];
};

struct child {
    const struct ce_process *process;
    pid_t id;
    struct capture output;
    struct capture errors;
    struct ce_forwarded forwarded;
    struct ce_waiter *waiter;
};

static char **terminated(struct ce_arena *arena, const struct ce_strings *strings)
{
    if (!strings)
        return environ;
    char **array = CE_NEW(arena, char *, strings->count + 1);
    for (size_t i = 0; i < strings->count; i++)
        array[i] = (char *)strings->items[i];
    return array;
}

static void close_end(int *end)
{
    if (*end >= 0)
        close(*end);
    *end = -1;
}

/* This runs between fork and exec, so it may not allocate. */
static bool connect_streams(const struct child *child)
{
    int output = child->output.ends[1], errors = child->errors.ends[1];
    if (output < 0)
        return !child->process->stdout_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    return dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0 &&
           dup2(output, STDOUT_FILENO) >= 0 &&
           (child->process->shares_stderr ||
            dup2(errors < 0 ? output : errors, STDERR_FILENO) >= 0);
}

/* Sets errno on failure. execvpe hands a script without "#!" to sh, as shells and env(1) do, which
 * posix_spawn does not. The child reports a failed exec through a pipe that a good one closes. */
static bool spawn(struct child *child)
{
    int report[2], code = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return false;
    struct ce_arena arena = {0};
    char **arguments = terminated(&arena, child->process->arguments);
    char **environment = terminated(&arena, child->process->environment);

    /* Signals are blocked so that one that is meant for the child cannot run our handler there. */
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    child->id = fork();
    if (child->id == 0) {
        ce_posix_reset_signals();
        pthread_sigmask(SIG_SETMASK, &usual, NULL);
        ce_posix_mask_child_endings(SIG_UNBLOCK);
        if (connect_streams(child) && (!child->process->folder || !chdir(child->process->folder)))
            execvpe(arguments[0], arguments, environment);
        code = errno;
        _exit(write(report[1], &code, sizeof code) < 0 ? 126 : 127);
    }
    code = child->id < 0 ? errno : 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);

    close(report[1]);
    if (read(report[0], &code, sizeof code) > 0)
        waitpid(child->id, NULL, 0);
    close(report[0]);
    ce_arena_free(&arena);
    errno = code;
    return code == 0;
}

/* Sleeps until a child ends, a signal is noted, output arrives or the deadline passes. It reads
 * that output, and closes a stream at its end. */
static void wait_for_event(struct child *child, int64_t deadline)
{
    struct capture *captures[] = {&child->output, &child->errors};
    struct pollfd ready[] = {{.fd = child->output.ends[0], .events = POLLIN},
                             {.fd = child->errors.ends[0], .events = POLLIN},
                             {.fd = child->waiter->event, .events = POLLIN}};
    int64_t left = deadline - ce_os_ticks();
    struct timespec timeout = ce_posix_time(CE_MAX(left, 0));
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    sigdelset(&mask, SIGCHLD);
    if (ppoll(ready, CE_COUNT(ready), deadline == NEVER ? NULL : &timeout, &mask) <= 0)
        return;
    if (ready[CE_COUNT(captures)].revents)
        eventfd_read(child->waiter->event, &(eventfd_t){0});
    for (size_t i = 0; i < CE_COUNT(captures); i++) {
        if (!ready[i].revents)
            continue;
        char block[64 * CE_KIB];
        ssize_t size = read(ready[i].fd, block, sizeof block);
        if (size <= 0)
            close_end(&captures[i]->ends[0]);
        else if (child->process->errors || captures[i]->bytes->size < CE_PROCESS_OUTPUT_LIMIT)
            ce_buf_add_bytes(captures[i]->bytes, block, (size_t)size);
    }
}

static void forward_signals(struct child *child)
{
    for (int number; (number = ce_posix_next_signal(&child->forwarded));) {
        if (child->process->transparent)
            ce_posix_signal_descendants(child->id, number);
        else
            kill(child->id, number);
    }
}

/* Returns as wait4 does. A transparent parent also reaps the orphans that it has inherited. */
static pid_t reap(const struct child *child, int *status, struct rusage *usage)
{
    pid_t ended;
    do
        ended = wait4(child->process->transparent ? -1 : child->id, status, WNOHANG, usage);
    while (ended > 0 && ended != child->id);
    return ended;
}

static int64_t nanoseconds_in(struct timeval time)
{
    return time.tv_sec * CE_SECOND + time.tv_usec * 1000;
}

/* A program has ended once its output has, except after a failure, when the output is not needed.
 */
static bool supervise(struct child *child, int *status, struct ce_error *err)
{
    const struct ce_process *process = child->process;
    const char *program = process->arguments->items[0];
    int64_t deadline =
        process->timeout_seconds ? ce_os_ticks() + process->timeout_seconds * CE_SECOND : NEVER;
    int64_t next_watch = process->watch ? ce_os_ticks() + CE_WATCH_INTERVAL : NEVER;
    struct rusage usage;
    bool ok = true;
    pid_t ended;
    for (;; wait_for_event(child, CE_MIN(deadline, next_watch))) {
        forward_signals(child);
        ok = ok && ce_os_check_interrupt(err);
        if (ce_os_ticks() >= deadline) {
            ok = ce_fail(err, CE_FAILED, "%s did not finish within %u s", program,
                         process->timeout_seconds);
            kill(child->id, SIGKILL);
            deadline = NEVER;
        }
        if (process->watch && ce_os_ticks() >= next_watch) {
            next_watch = ce_os_ticks() + CE_WATCH_INTERVAL;
            if (ok && !(ok = process->watch(process->watcher, child->id, err)))
                kill(child->id, SIGKILL);
        }
        bool has_output = child->output.ends[0] >= 0 || child->errors.ends[0] >= 0;
        if (!(ok && has_output) && (ended = reap(child, status, &usage)))
            break;
    }
    if (ended < 0)
        return ce_posix_fail(err, "wait for", program);
    if (process->usage)
        *process->usage = (struct ce_process_usage){nanoseconds_in(usage.ru_utime) +
                                                        nanoseconds_in(usage.ru_stime),
                                                    (uint64_t)usage.ru_maxrss * CE_KIB};
    if (process->ended_by)
        *process->ended_by = WIFSIGNALED(*status) ? WTERMSIG(*status) : 0;
    *status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    return ok && ce_os_check_interrupt(err);
}

static bool open_capture(struct capture *capture)
{
    return !capture->bytes || pipe2(capture->ends, O_CLOEXEC) == 0;
}

bool ce_os_run(const struct ce_process *process, int *status, struct ce_error *err)
{
    assert(process->output || !process->errors);
    /* A program that started now would never get the Ctrl-C that the terminal has already sent. */
    if (!ce_os_check_interrupt(err))
        return false;
    struct child child = {.process = process,
                          .output = {process->output, {-1, -1}},
                          .errors = {process->errors, {-1, -1}},
                          .waiter = ce_posix_take_waiter()};
    if (!child.waiter)
        return ce_posix_fail(err, "run", process->arguments->items[0]);
    struct ce_arena arena = {0};
    struct ce_process_ids earlier = {0};
    if (process->transparent) {
        earlier = ce_posix_descendants(&arena, &earlier);
        ce_posix_stand_in_for_child(true);
    }
    bool ok = (open_capture(&child.output) && open_capture(&child.errors) && spawn(&child)) ||
              ce_posix_fail(err, "run", process->arguments->items[0]);
    close_end(&child.output.ends[1]);
    close_end(&child.errors.ends[1]);
    ok = ok && supervise(&child, status, err);
    close_end(&child.output.ends[0]);
    close_end(&child.errors.ends[0]);
    child.waiter->in_use = false;
    if (process->transparent) {
        if (ok && process->left_running)
            *process->left_running = !ce_posix_await_descendants(&earlier, 2 * CE_SECOND);
        ok = ok && ce_os_check_interrupt(err);
        if (!ok && err->kind == CE_INTERRUPTED)
            ce_posix_end_descendants(&earlier);
        ce_posix_stand_in_for_child(false);
    }
    ce_arena_free(&arena);
    return ok;
}

bool ce_os_exec(const struct ce_process *process, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *program = process->arguments->items[0];
    ce_posix_mask_child_endings(SIG_UNBLOCK);
    execvpe(program, terminated(&arena, process->arguments),
            terminated(&arena, process->environment));
    ce_posix_error(err, "run", program);
    ce_arena_free(&arena);
    return false;
}

bool ce_os_own_path(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    return ce_os_real_path(arena, "/proc/self/exe", path, err);
}
