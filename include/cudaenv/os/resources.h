/* The processors and the memory that this process may use, and make's jobserver. */
#ifndef CUDAENV_OS_RESOURCES_H
#define CUDAENV_OS_RESOURCES_H

#include "cudaenv/os/os.h"

struct ce_limits {
    unsigned processors; /* Both the affinity and a cgroup's quota lower it. */
    uint64_t memory;     /* This is the machine's, or the lowest limit of a cgroup. */
    /* Processes that compete for the same processors and memory have the same text here. */
    const char *pool;
    const char *root;
    struct ce_strings memory_groups; /* These are the folders of the cgroups that limit memory. */
};

/* `root` stands before the paths in /proc and /sys, and is "" for this machine's own. */
struct ce_limits ce_os_limits(struct ce_arena *arena, const char *root);
/* Returns how much more memory programs can take now. Cached files count as free. */
uint64_t ce_os_available_memory(const struct ce_limits *limits);
/* Returns the memory that a process and its descendants hold, apart from mapped files. */
uint64_t ce_os_process_memory(int64_t process_id);
/* Says whether a signal has suspended a process or a descendant. None does on Windows. */
bool ce_os_process_is_suspended(int64_t process_id);
/* Says whether a signal is the one by which the system ends a process for lack of memory. */
bool ce_os_is_memory_kill(int signal);

/* Returns a folder that is this machine's own and that only this user can enter, or NULL when none
 * can be had. It is the same whatever the user's variables say, and may be emptied at any time. */
const char *ce_os_runtime_folder(struct ce_arena *arena);

/* The tokens by which GNU make and ninja limit the jobs of a whole build. */
struct ce_jobserver;

/* `address` is the value of --jobserver-auth. Returns NULL where that leads to no jobserver, as in
 * a recipe for which make has closed the pipe. */
struct ce_jobserver *ce_os_jobserver_open(struct ce_arena *arena, const char *address);
/* Never waits. */
bool ce_os_jobserver_take(struct ce_jobserver *jobserver, char *token);
void ce_os_jobserver_give(struct ce_jobserver *jobserver, char token);

#endif
