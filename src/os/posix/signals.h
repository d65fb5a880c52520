/* What process.c needs to pass signals on to the programs that it runs. */
#ifndef CUDAENV_OS_POSIX_SIGNALS_H
#define CUDAENV_OS_POSIX_SIGNALS_H

#include "cudaenv/core/memory.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* One thread's wait for a child. Its eventfd becomes readable whenever a child of ours ends or a
 * signal is noted. A handler may reach a waiter at any time, so it is reused and never freed. */
struct ce_waiter {
    struct ce_waiter *next;
    int event;
    atomic_bool in_use;
};

/* Sets errno and returns NULL on failure. The caller clears `in_use` when it has finished. */
struct ce_waiter *ce_posix_take_waiter(void);
/* Applies SIG_BLOCK or SIG_UNBLOCK to SIGCHLD in this thread. It is safe to call after fork. */
void ce_posix_mask_child_endings(int how);

/* How many signals of each number have been passed on to one child. It starts zeroed. */
struct ce_forwarded {
    unsigned counts[NSIG];
};

/* Returns a signal that another process has sent us and that is not counted in `forwarded` yet,
 * or 0. Signals from the terminal are left out, because the terminal sends them to the child too.
 */
int ce_posix_next_signal(struct ce_forwarded *forwarded);
/* While this is on, SIGQUIT, SIGUSR1 and SIGUSR2 are only noted for forwarding, and orphans among
 * our descendants become our children, so that they can still be found. */
void ce_posix_stand_in_for_child(bool on);
/* Makes those three interrupt as Ctrl-C does, for a process that must give something back. */
void ce_posix_widen_interrupts(void);
/* Gives the signals that we catch their default actions back. It is safe to call after fork. */
void ce_posix_reset_signals(void);

/* Signals our descendants that are in our process group, which are the ones that a terminal would
 * signal. `child` gets the signal in any case. */
void ce_posix_signal_descendants(pid_t child, int number);

struct ce_process_ids {
    CE_VECTOR(pid_t);
};

/* Returns the descendants that are in our session, apart from those in `known` and theirs. A shell
 * can hand us children of its own, as with "> >(tee log)". */
struct ce_process_ids ce_posix_descendants(struct ce_arena *arena,
                                           const struct ce_process_ids *known);
/* Waits at most this long for those to end, and says whether they have. */
bool ce_posix_await_descendants(const struct ce_process_ids *spared, int64_t nanoseconds);
/* Asks the descendants that are still in our session to end, and kills those that have not after
 * five seconds. Daemons have a session of their own, so they stay. */
void ce_posix_end_descendants(const struct ce_process_ids *spared);

#endif
