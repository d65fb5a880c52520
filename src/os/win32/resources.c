/* The machine's limits, and make's jobserver. The limits of a job object are not read. */
#include "cudaenv/os/resources.h"

#include "cudaenv/core/text.h"
#include "win32.h"

#include <psapi.h>

static MEMORYSTATUSEX memory_status(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

struct ce_limits ce_os_limits(struct ce_arena *arena, const char *root)
{
    (void)arena;
    return (struct ce_limits){.processors = ce_os_processors(),
                              .memory = memory_status().ullTotalPhys,
                              .pool = "",
                              .root = root};
}

uint64_t ce_os_available_memory(const struct ce_limits *limits)
{
    (void)limits;
    return memory_status().ullAvailPhys;
}

/* Descendants are left out. */
uint64_t ce_os_process_memory(int64_t process_id)
{
    PROCESS_MEMORY_COUNTERS memory = {0};
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)process_id);
    if (process) {
        K32GetProcessMemoryInfo(process, &memory, sizeof memory);
        CloseHandle(process);
    }
    return memory.WorkingSetSize;
}

bool ce_os_process_is_suspended(int64_t process_id)
{
    (void)process_id;
    return false;
}

bool ce_os_is_memory_kill(int signal)
{
    (void)signal;
    return false;
}

const char *ce_os_runtime_folder(struct ce_arena *arena)
{
    const char *data = ce_os_data_folder(arena);
    const char *path = data ? ce_format(arena, "%s/cudaenv-runtime", data) : NULL;
    struct ce_error err;
    return path && (ce_os_make_folder(path, &err) || err.kind == CE_EXISTS) ? path : NULL;
}

struct ce_jobserver {
    HANDLE semaphore;
};

struct ce_jobserver *ce_os_jobserver_open(struct ce_arena *arena, const char *address)
{
    struct ce_jobserver *jobserver = CE_NEW(arena, struct ce_jobserver, 1);
    jobserver->semaphore =
        OpenSemaphoreW(SYNCHRONIZE | SEMAPHORE_MODIFY_STATE, FALSE, ce_win_wide(arena, address));
    return jobserver->semaphore ? jobserver : NULL;
}

bool ce_os_jobserver_take(struct ce_jobserver *jobserver, char *token)
{
    *token = '+';
    return WaitForSingleObject(jobserver->semaphore, 0) == WAIT_OBJECT_0;
}

void ce_os_jobserver_give(struct ce_jobserver *jobserver, char token)
{
    (void)token;
    ReleaseSemaphore(jobserver->semaphore, 1, NULL);
}
