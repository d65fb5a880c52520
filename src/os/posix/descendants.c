/* Finding and signalling all that a child has started.
 *
 * A process group of its own would make that one call, but it would also take the build away from
 * the terminal, and out of reach of whoever kills our group. So the processes are found in /proc.
 */
#include "signals.h"

#include "cudaenv/core/text.h"
#include "posix.h"

#include <stdlib.h>
#include <unistd.h>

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

/* Returns whether there were any. Signal 0 only asks. */
static bool signal_session(int number)
{
    struct ce_arena arena = {0};
    struct processes found = family(&arena);
    bool any = false;
    for (size_t i = 1; i < found.count; i++)
        if (found.items[i].session == getsid(0))
            any |= kill(found.items[i].id, number) == 0;
    ce_arena_free(&arena);
    return any;
}

void ce_posix_end_descendants(void)
{
    int64_t deadline = ce_os_ticks() + GRACE;
    for (bool any = signal_session(SIGTERM); any && ce_os_ticks() < deadline;
         any = signal_session(0))
        ce_os_sleep(CE_SECOND / 20);
    signal_session(SIGKILL);
}
