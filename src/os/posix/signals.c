/* Catching signals, and passing them on to all that a child has started. The handlers only take
 * notes, which long work checks, and wake the threads that wait for a child. */
#include "signals.h"

#include "cudaenv/core/text.h"
#include "posix.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const int interrupts[] = {SIGINT, SIGTERM, SIGHUP};
static const int only_forwarded[] = {SIGQUIT, SIGUSR1, SIGUSR2};
/* With these caught, a write fails with an error in place of killing the program. */
static const int write_failures[] = {SIGPIPE, SIGXFSZ};

static atomic_int interrupted_by;
static atomic_uint received[NSIG];
static sigset_t caught;

static struct ce_waiter *_Atomic waiters;

static void wake_waiters(int number)
{
    (void)number;
    int code = errno;
    for (struct ce_waiter *waiter = waiters; waiter; waiter = waiter->next)
        if (waiter->in_use)
            eventfd_write(waiter->event, 1);
    errno = code;
}

/* SIGCHLD stays blocked except during the wait for a child, so that it breaks off no other call.
 * The handler also replaces a parent's SIG_IGN, under which every exit status would be lost. */
static void catch_child_endings(void)
{
    struct sigaction action = {.sa_handler = wake_waiters, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    sigaction(SIGCHLD, &action, NULL);
    ce_posix_mask_child_endings(SIG_BLOCK);
}

void ce_posix_mask_child_endings(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    pthread_sigmask(how, &set, NULL);
}

struct ce_waiter *ce_posix_take_waiter(void)
{
    for (struct ce_waiter *waiter = waiters; waiter; waiter = waiter->next)
        if (!atomic_exchange(&waiter->in_use, true))
            return waiter;
    int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (event < 0)
        return NULL;
    struct ce_waiter *waiter = ce_resize(NULL, 1, sizeof *waiter);
    *waiter = (struct ce_waiter){waiters, event, true};
    while (!atomic_compare_exchange_weak(&waiters, &waiter->next, waiter))
        continue;
    catch_child_endings();
    return waiter;
}

static void note_for_forwarding(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    if (info->si_code != SI_KERNEL || number == SIGHUP)
        received[number]++;
    wake_waiters(number);
}

static void note_interrupt(int number, siginfo_t *info, void *unused)
{
    interrupted_by = number;
    note_for_forwarding(number, info, unused);
}

static void do_nothing(int number, siginfo_t *info, void *unused)
{
    (void)number, (void)info, (void)unused;
}

/* A signal that our parent set to be ignored, as nohup does, stays ignored. */
static void catch_signals(const int *numbers, size_t count,
                          void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction old, action = {.sa_sigaction = handler, .sa_flags = SA_RESTART | SA_SIGINFO};
    for (size_t i = 0; i < count; i++) {
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) {
            sigaction(numbers[i], &action, NULL);
            sigaddset(&caught, numbers[i]);
        }
    }
}

void ce_os_catch_interrupts(void)
{
    catch_signals(interrupts, CE_COUNT(interrupts), note_interrupt);
    catch_signals(write_failures, CE_COUNT(write_failures), do_nothing);
    catch_child_endings();
}

void ce_posix_widen_interrupts(void)
{
    catch_signals(only_forwarded, CE_COUNT(only_forwarded), note_interrupt);
}

bool ce_os_check_interrupt(struct ce_error *err)
{
    return !interrupted_by || ce_fail(err, CE_INTERRUPTED, "interrupted");
}

void ce_os_die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
}

void ce_os_finish_interrupt(void)
{
    if (interrupted_by)
        ce_os_die_of(interrupted_by);
}

int ce_posix_next_signal(struct ce_forwarded *forwarded)
{
    for (int number = 1; number < NSIG; number++) {
        if (forwarded->counts[number] != received[number]) {
            forwarded->counts[number]++;
            return number;
        }
    }
    return 0;
}

void ce_posix_stand_in_for_child(bool on)
{
    prctl(PR_SET_CHILD_SUBREAPER, on ? 1UL : 0UL, 0UL, 0UL, 0UL);
    if (on) {
        catch_signals(only_forwarded, CE_COUNT(only_forwarded), note_for_forwarding);
        return;
    }
    for (size_t i = 0; i < CE_COUNT(only_forwarded); i++) {
        if (sigismember(&caught, only_forwarded[i]) == 1)
            signal(only_forwarded[i], SIG_DFL);
        received[only_forwarded[i]] = 0;
    }
}

void ce_posix_reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&caught, number) == 1)
            signal(number, SIG_DFL);
}

/* Finding and signalling all that a child has started.
 *
 * A process group of its own would make that one call, but it would also take the build away from
 * the terminal, and out of reach of whoever kills our group. So the processes are found in /proc.
 */

#define GRACE (5 * CE_SECOND)

struct process {
    pid_t id;
    pid_t parent;
    pid_t group;
    pid_t session;
};

struct processes {
    CE_VECTOR(struct process);
};

/* The file reads "id (name) state parent group session ...", and the name may hold any byte.
 * Returns false for a process that has ended. */
static bool read_process(const char *path, struct process *process)
{
    char line[512] = "";
    struct ce_error ignored;
    struct ce_file file;
    size_t size;
    bool ok = ce_os_open(path, CE_OPEN_READ, &file, &ignored) &&
              ce_os_read(&file, 0, line, sizeof line - 1, &size, &ignored);
    ce_os_close_quietly(&file);
    char *rest = ok ? strrchr(line, ')') : NULL;
    if (!rest || strlen(rest) < 4 || rest[2] == 'Z')
        return false;
    process->id = (pid_t)strtol(line, NULL, 10);
    process->parent = (pid_t)strtol(rest + 3, &rest, 10);
    process->group = (pid_t)strtol(rest, &rest, 10);
    process->session = (pid_t)strtol(rest, NULL, 10);
    return true;
}

/* The first in the result is this process, and every parent comes before its children. */
static struct processes family(struct ce_arena *arena)
{
    struct processes all = {0}, found = {0};
    struct ce_strings names = {0};
    struct ce_error ignored;
    struct process process;
    uint64_t id;
    ce_os_list(arena, "/proc", &names, &ignored);
    CE_EACH (name, &names)
        if (ce_parse_u64(*name, &id) &&
            read_process(ce_format(arena, "/proc/%s/stat", *name), &process))
            CE_PUSH(arena, &all, process);

    CE_PUSH(arena, &found, (struct process){.id = getpid()});
    for (size_t i = 0; i < found.count && found.count <= all.count; i++)
        CE_EACH (other, &all)
            if (other->parent == found.items[i].id)
                CE_PUSH(arena, &found, *other);
    return found;
}

void ce_posix_signal_descendants(pid_t child, int number)
{
    struct ce_arena arena = {0};
    struct processes found = family(&arena);
    kill(child, number);
    for (size_t i = 1; i < found.count; i++)
        if (found.items[i].id != child && found.items[i].group == getpgrp())
            kill(found.items[i].id, number);
    ce_arena_free(&arena);
}

static bool has_id(const struct ce_process_ids *ids, pid_t id)
{
    CE_EACH (each, ids)
        if (*each == id)
            return true;
    return false;
}

struct ce_process_ids ce_posix_descendants(struct ce_arena *arena,
                                           const struct ce_process_ids *known)
{
    struct ce_process_ids ids = {0}, skipped = {0};
    siginfo_t ignored;
    /* Having no children is the usual case, and takes no look at /proc. */
    if (waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) != 0)
        return ids;
    const struct processes found = family(arena);
    for (size_t i = 1; i < found.count; i++) {
        const struct process *process = &found.items[i];
        if (has_id(known, process->id) || has_id(&skipped, process->parent))
            CE_PUSH(arena, &skipped, process->id);
        else if (process->session == getsid(0))
            CE_PUSH(arena, &ids, process->id);
    }
    return ids;
}

/* Returns whether there were any. Signal 0 only asks. */
static bool signal_session(int number, const struct ce_process_ids *spared)
{
    struct ce_arena arena = {0};
    const struct ce_process_ids ids = ce_posix_descendants(&arena, spared);
    bool any = false;
    CE_EACH (id, &ids)
        any |= kill(*id, number) == 0;
    ce_arena_free(&arena);
    return any;
}

bool ce_posix_await_descendants(const struct ce_process_ids *spared, int64_t nanoseconds)
{
    int64_t deadline = ce_os_ticks() + nanoseconds;
    while (signal_session(0, spared)) {
        if (ce_os_ticks() >= deadline)
            return false;
        ce_os_sleep(CE_SECOND / 20);
    }
    return true;
}

void ce_posix_end_descendants(const struct ce_process_ids *spared)
{
    signal_session(SIGTERM, spared);
    if (!ce_posix_await_descendants(spared, GRACE))
        signal_session(SIGKILL, spared);
}
