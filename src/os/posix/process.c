/* Child processes and signals. */
#include "posix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OUTPUT_LIMIT (4 * CE_MIB)

static atomic_int caught_signal;

static void on_signal(int number)
{
    caught_signal = number;
}

/* Unlike an ignored signal, a handled one is back to its default in the programs that we run. */
static void on_write_failure(int number)
{
    (void)number;
}

void ce_os_catch_interrupts(void)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < CE_COUNT(signals); i++) {
        struct sigaction old, action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
        if (sigaction(signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
    struct sigaction action = {.sa_handler = on_write_failure, .sa_flags = SA_RESTART};
    sigaction(SIGPIPE, &action, NULL);
    sigaction(SIGXFSZ, &action, NULL);
}

bool ce_os_check_interrupt(struct ce_error *err)
{
    return !caught_signal || ce_fail(err, CE_INTERRUPTED, "interrupted");
}

void ce_os_finish_interrupt(void)
{
    int number = caught_signal;
    if (number) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static char **terminated(struct ce_arena *arena, const struct ce_strings *strings)
{
    if (!strings)
        return environ;
    char **array = CE_NEW(arena, char *, strings->count + 1);
    for (size_t i = 0; i < strings->count; i++)
        array[i] = (char *)strings->items[i];
    return array;
}

/* `output` is where the child's stdout and stderr go, or -1 to share ours. */
static bool spawn(const struct ce_process *process, int output, pid_t *child, struct ce_error *err)
{
    struct ce_arena arena = {0};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (output >= 0) {
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    } else if (process->stdout_to_stderr) {
        posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    }
    const char *program = process->arguments->items[0];
    int code = posix_spawn(child, program, &actions, NULL, terminated(&arena, process->arguments),
                           terminated(&arena, process->environment));
    posix_spawn_file_actions_destroy(&actions);
    ce_arena_free(&arena);
    errno = code;
    return code == 0 || ce_posix_fail(err, "run", program);
}

/* Reads what arrives within a moment. False at the end of the output. */
static bool collect(int pipe, struct ce_buf *output)
{
    if (poll(&(struct pollfd){.fd = pipe, .events = POLLIN}, 1, 50) <= 0)
        return true;
    char block[4096];
    ssize_t size = read(pipe, block, sizeof block);
    if (size > 0 && output->size < OUTPUT_LIMIT)
        ce_buf_add_bytes(output, block, (size_t)size);
    return size > 0;
}

static bool supervise(const struct ce_process *process, pid_t child, int pipe, int *status,
                      struct ce_error *err)
{
    int64_t deadline = ce_os_ticks() + process->timeout_seconds * CE_SECOND;
    int64_t pause = CE_SECOND / 50000;
    bool ok = true, open = pipe >= 0;
    pid_t ended = 0;
    while (!ended) {
        if (ok && !ce_os_check_interrupt(err)) {
            ok = open = false;
            kill(child, caught_signal);
        } else if (process->timeout_seconds && ce_os_ticks() > deadline) {
            ok = open = ce_fail(err, CE_FAILED, "%s did not finish within %u s",
                                process->arguments->items[0], process->timeout_seconds);
            kill(child, SIGKILL);
        }
        if (open) {
            open = collect(pipe, process->output);
        } else if (!(ended = waitpid(child, status, WNOHANG))) {
            ce_os_sleep(pause);
            pause = CE_MIN(pause * 2, CE_SECOND / 100);
        }
    }
    if (ended < 0)
        return ce_posix_fail(err, "wait for", process->arguments->items[0]);
    *status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    return ok && ce_os_check_interrupt(err);
}

bool ce_os_run(const struct ce_process *process, int *status, struct ce_error *err)
{
    int ends[2] = {-1, -1};
    if (process->output && pipe2(ends, O_CLOEXEC) != 0)
        return ce_posix_fail(err, "run", process->arguments->items[0]);
    pid_t child;
    bool ok = spawn(process, ends[1], &child, err);
    if (process->output)
        close(ends[1]);
    ok = ok && supervise(process, child, ends[0], status, err);
    if (process->output)
        close(ends[0]);
    return ok;
}

bool ce_os_exec(const struct ce_process *process, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const char *program = process->arguments->items[0];
    /* The "p" form hands a script without "#!" to sh, as shells and env(1) do. */
    execvpe(program, terminated(&arena, process->arguments),
            terminated(&arena, process->environment));
    ce_posix_error(err, "run", program);
    ce_arena_free(&arena);
    return false;
}
