#include "cudaenv/os/caller.h"

#include "win32.h"

#include <shellapi.h>
#include <winternl.h>

typedef NTSTATUS NTAPI query_function(HANDLE, PROCESSINFOCLASS, void *, ULONG, ULONG *);
typedef HRESULT WINAPI tracking_function(void);
typedef void any_function(void);

static any_function *loaded_function(const wchar_t *library, const char *name)
{
    HMODULE module = GetModuleHandleW(library);
    return module ? (any_function *)GetProcAddress(module, name) : NULL;
}

/* Returns NULL on failure. The line is in the process's own memory. */
static const wchar_t *read_command_line(struct ce_arena *arena, HANDLE process)
{
    query_function *query =
        (query_function *)loaded_function(L"ntdll.dll", "NtQueryInformationProcess");
    PROCESS_BASIC_INFORMATION basics;
    PEB block;
    RTL_USER_PROCESS_PARAMETERS parameters;
    if (!query || query(process, ProcessBasicInformation, &basics, sizeof basics, NULL) < 0 ||
        !ReadProcessMemory(process, basics.PebBaseAddress, &block, sizeof block, NULL) ||
        !ReadProcessMemory(process, block.ProcessParameters, &parameters, sizeof parameters, NULL))
        return NULL;
    const UNICODE_STRING theirs = parameters.CommandLine;
    wchar_t *line = CE_NEW(arena, wchar_t, theirs.Length / sizeof(wchar_t) + 2);
    return ReadProcessMemory(process, theirs.Buffer, line, theirs.Length, NULL) ? line : NULL;
}

bool ce_os_command_of(struct ce_arena *arena, uint32_t process, struct ce_strings *words,
                      struct ce_error *err)
{
    HANDLE handle = OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, FALSE, process);
    const wchar_t *line = handle ? read_command_line(arena, handle) : NULL;
    int count = 0;
    wchar_t **wide = line ? CommandLineToArgvW(line, &count) : NULL;
    bool ok = wide || ce_win_fail(err, "read", "the command of another process");
    *words = (struct ce_strings){0};
    for (int i = 0; wide && i < count; i++)
        CE_PUSH(arena, words, ce_win_text(arena, wide[i]));
    LocalFree(wide);
    if (handle)
        CloseHandle(handle);
    return ok;
}

/* MSBuild loads this library into every program that a tracked tool starts. */
void ce_os_hide_files_from_build(bool hides)
{
    tracking_function *change = (tracking_function *)loaded_function(
        L"FileTracker64.dll", hides ? "SuspendTracking" : "ResumeTracking");
    if (change)
        change();
}
