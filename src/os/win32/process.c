/* Child processes and Ctrl-C. */
#include "cudaenv/core/text.h"
#include "win32.h"

#include <psapi.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <wchar.h>

struct command_line {
    wchar_t *program;
    wchar_t *line;
};

/* Backslashes are doubled only before a quote. */
static void add_argument(struct ce_buf *line, const char *argument, const char *special)
{
    bool quoted = !*argument || strpbrk(argument, special);
    ce_buf_add(line, quoted ? "\"" : "");
    for (const char *c = argument; *c; c++) {
        char after = c[strspn(c, "\\")];
        if (*c == '"' || (*c == '\\' && quoted && (after == '"' || !after)))
            ce_buf_add_char(line, '\\');
        ce_buf_add_char(line, *c);
    }
    ce_buf_add(line, quoted ? "\"" : "");
}

/* Makes one string of a program's arguments, such that it reads the same arguments back. */
static bool make_command_line(struct ce_arena *arena, const struct ce_strings *arguments,
                              struct command_line *command, struct ce_error *err)
{
    const char *program = ce_os_native_path(arena, arguments->items[0]),
               *lower = ce_lower(arena, program);
    bool batch = ce_ends_with(lower, ".bat") || ce_ends_with(lower, ".cmd");
    struct ce_buf line = {0};
    /* cmd.exe reads a batch file's arguments as commands, and no quoting makes these characters
     * safe. */
    if (batch && strpbrk(ce_join(arena, arguments, ""), "%\"\r\n"))
        return ce_fail(
            err, CE_FAILED,
            "cannot run %s: a batch file's path and arguments cannot hold %%, \" or a line break",
            program);
    for (size_t i = 0; i < arguments->count; i++) {
        ce_buf_add(&line, i ? " " : "");
        add_argument(&line, i ? arguments->items[i] : program,
                     batch ? " \t&|<>^(),;=" : " \t\n\v\"");
    }
    const char *text = ce_buf_finish(&line, arena);
    wchar_t system[MAX_PATH] = L"";
    GetSystemDirectoryW(system, CE_COUNT(system));
    command->program = ce_win_wide(
        arena, batch ? ce_format(arena, "%s\\cmd.exe", ce_win_text(arena, system)) : program);
    command->line =
        ce_win_wide(arena, batch ? ce_format(arena, "cmd.exe /d /v:off /s /c \"%s\"", text) : text);
    return true;
}

const char *ce_os_executable(struct ce_arena *arena, const char *path)
{
    static const char *const endings[] = {".com", ".exe", ".bat", ".cmd"};
    for (size_t i = 0; i < 2 * CE_COUNT(endings); i++) {
        const char *ending = endings[i % CE_COUNT(endings)];
        const char *candidate =
            i < CE_COUNT(endings) ? path : ce_format(arena, "%s%s", path, ending);
        struct ce_error ignored;
        struct ce_stat stat;
        if (ce_ends_with(ce_lower(arena, candidate), ending) &&
            ce_os_stat_target(candidate, &stat, &ignored) && stat.type == CE_REGULAR)
            return candidate;
    }
    return NULL;
}

static atomic_bool interrupted;

static BOOL WINAPI on_control(DWORD event)
{
    interrupted = true;
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

void ce_os_catch_interrupts(void)
{
    SetConsoleCtrlHandler(on_control, TRUE);
}

bool ce_os_check_interrupt(struct ce_error *err)
{
    return !interrupted || ce_fail(err, CE_INTERRUPTED, "interrupted");
}

void ce_os_finish_interrupt(void)
{
    if (interrupted)
        exit((int)STATUS_CONTROL_C_EXIT);
}

void ce_os_die_of(int signal)
{
    (void)signal;
}

bool ce_os_own_path(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    const DWORD longest = 32768;
    wchar_t *wide = CE_NEW(arena, wchar_t, longest);
    if (!GetModuleFileNameW(NULL, wide, longest))
        return ce_win_fail(err, "find", "this program");
    return ce_os_real_path(arena, ce_win_plain(arena, wide), path, err);
}

static int by_name(const void *a, const void *b)
{
    return _stricmp(*(const char *const *)a, *(const char *const *)b);
}

static void *environment_block(struct ce_arena *arena, const struct ce_strings *environment)
{
    struct ce_strings sorted = {0};
    struct ce_buf block = {0};
    if (!environment)
        return NULL;
    CE_EACH (variable, environment)
        CE_PUSH(arena, &sorted, *variable);
    CE_SORT(&sorted, by_name);
    CE_EACH (variable, &sorted) {
        const wchar_t *wide = ce_win_wide(arena, *variable);
        ce_buf_add_bytes(&block, wide, (wcslen(wide) + 1) * sizeof *wide);
    }
    ce_buf_add_bytes(&block, L"\0", 2 * sizeof(wchar_t));
    return ce_buf_finish(&block, arena);
}

/* `pipes` get the reading ends of the child's stdout and stderr, where those are captured. */
static bool create(struct ce_arena *arena, const struct ce_process *process,
                   const struct command_line *command, HANDLE pipes[2], PROCESS_INFORMATION *child)
{
    SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
    STARTUPINFOW start = {.cb = sizeof start,
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
                          .hStdOutput = GetStdHandle(process->stdout_to_stderr ? STD_ERROR_HANDLE
                                                                               : STD_OUTPUT_HANDLE),
                          .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    if (process->output) {
        if (!CreatePipe(&pipes[0], &start.hStdOutput, &inherited, 1 << 16))
            return false;
        SetHandleInformation(pipes[0], HANDLE_FLAG_INHERIT, 0);
        start.hStdError = start.hStdOutput;
        if (process->shares_stderr) {
            start.hStdError = GetStdHandle(STD_ERROR_HANDLE);
        } else if (process->errors) {
            if (!CreatePipe(&pipes[1], &start.hStdError, &inherited, 1 << 16))
                return ce_win_close(start.hStdOutput, false);
            SetHandleInformation(pipes[1], HANDLE_FLAG_INHERIT, 0);
        }
        start.hStdInput =
            CreateFileW(L"NUL", GENERIC_READ, CE_SHARE_ALL, &inherited, OPEN_EXISTING, 0, NULL);
    } else {
        ce_win_restore_console();
    }
    bool ok =
        CreateProcessW(command->program, command->line, NULL, NULL, TRUE,
                       CREATE_UNICODE_ENVIRONMENT, environment_block(arena, process->environment),
                       process->folder ? ce_win_wide(arena, process->folder) : NULL, &start, child);
    if (process->errors)
        ok = ce_win_close(start.hStdError, ok);
    return process->output ? ce_win_close(start.hStdInput, ce_win_close(start.hStdOutput, ok)) : ok;
}

static void collect(HANDLE pipe, struct ce_buf *output, bool whole)
{
    char block[4096];
    DWORD size;
    while (PeekNamedPipe(pipe, NULL, 0, NULL, &size, NULL) && size &&
           ReadFile(pipe, block, sizeof block, &size, NULL))
        if (whole || output->size < CE_PROCESS_OUTPUT_LIMIT)
            ce_buf_add_bytes(output, block, size);
}

/* This waits for the process, and not for the end of its pipes, which helpers that MSVC leaves
 * running keep open. Ctrl-C reaches the child from the console. The wait ends as soon as the child
 * does, but an anonymous pipe cannot be waited for, so those are emptied at intervals. */
static bool supervise(const struct ce_process *process, HANDLE child, const HANDLE pipes[2],
                      struct ce_error *err)
{
    int64_t deadline = ce_os_ticks() + process->timeout_seconds * CE_SECOND;
    int64_t next_watch = ce_os_ticks() + CE_WATCH_INTERVAL;
    for (bool running = true; running;) {
        running = WaitForSingleObject(child, 10) == WAIT_TIMEOUT;
        if (process->output)
            collect(pipes[0], process->output, process->errors != NULL);
        if (process->errors)
            collect(pipes[1], process->errors, true);
        if (running && process->watch && ce_os_ticks() >= next_watch) {
            next_watch = ce_os_ticks() + CE_WATCH_INTERVAL;
            if (!process->watch(process->watcher, GetProcessId(child), err)) {
                TerminateProcess(child, 1);
                WaitForSingleObject(child, INFINITE);
                return false;
            }
        }
        if (running && process->timeout_seconds && ce_os_ticks() > deadline) {
            TerminateProcess(child, 1);
            return ce_fail(err, CE_FAILED, "%s did not finish within %u s",
                           process->arguments->items[0], process->timeout_seconds);
        }
    }
    return ce_os_check_interrupt(err);
}

static struct ce_process_usage usage_of(HANDLE child)
{
    FILETIME started, ended, kernel = {0}, user = {0};
    PROCESS_MEMORY_COUNTERS memory = {0};
    GetProcessTimes(child, &started, &ended, &kernel, &user);
    K32GetProcessMemoryInfo(child, &memory, sizeof memory);
    int64_t high = (int64_t)kernel.dwHighDateTime + user.dwHighDateTime;
    return (struct ce_process_usage){((high << 32) + kernel.dwLowDateTime + user.dwLowDateTime) *
                                         100,
                                     memory.PeakWorkingSetSize};
}

bool ce_os_run(const struct ce_process *process, int *status, struct ce_error *err)
{
    /* Without this lock, one thread's child would inherit another's pipe. */
    static SRWLOCK creating = SRWLOCK_INIT;
    struct ce_arena arena = {0};
    struct command_line command;
    PROCESS_INFORMATION child = {0};
    HANDLE pipes[2] = {INVALID_HANDLE_VALUE, INVALID_HANDLE_VALUE};
    if (!ce_os_check_interrupt(err))
        return false;
    AcquireSRWLockExclusive(&creating);
    bool ok = make_command_line(&arena, process->arguments, &command, err) &&
              (create(&arena, process, &command, pipes, &child) ||
               ce_win_fail(err, "run", process->arguments->items[0]));
    ReleaseSRWLockExclusive(&creating);
    ce_arena_free(&arena);
    if (ok) {
        DWORD code = 1;
        ok = supervise(process, child.hProcess, pipes, err);
        GetExitCodeProcess(child.hProcess, &code);
        *status = (int)code;
        if (process->ended_by)
            *process->ended_by = 0;
        if (process->usage)
            *process->usage = usage_of(child.hProcess);
        CloseHandle(child.hProcess);
        CloseHandle(child.hThread);
    }
    return ce_win_close(pipes[0], ce_win_close(pipes[1], ok));
}

bool ce_os_exec(const struct ce_process *process, struct ce_error *err)
{
    int status = 1;
    if (ce_os_run(process, &status, err) || err->kind == CE_INTERRUPTED)
        exit(status);
    return false;
}
