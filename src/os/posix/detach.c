#include "cudaenv/os/detach.h"

#include "cudaenv/os/os.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* make and ninja wait until every copy of a command's pipes is closed. */
static bool leave_files(void)
{
    struct ce_arena arena = {0};
    struct ce_strings numbers = {0};
    struct ce_error ignored;
    bool ok = ce_os_list(&arena, "/proc/self/fd", &numbers, &ignored);
    CE_EACH (number, &numbers)
        close(atoi(*number));
    ce_arena_free(&arena);
    for (int stream = STDIN_FILENO; ok && stream <= STDERR_FILENO; stream++)
        ok = open("/dev/null", O_RDWR) == stream;
    return ok;
}

void ce_os_run_detached(void (*task)(void *user), void *user)
{
    if (fork() != 0)
        return;
    if (setsid() >= 0 && leave_files())
        task(user);
    _exit(0);
}
