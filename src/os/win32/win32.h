/* Shared by the Win32 files. */
#ifndef CUDAENV_OS_WIN32_WIN32_H
#define CUDAENV_OS_WIN32_WIN32_H

#include "cudaenv/os/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define CE_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

wchar_t *ce_win_wide(struct ce_arena *arena, const char *text);
char *ce_win_text(struct ce_arena *arena, const wchar_t *wide);
/* Converts a path to the "\\?\" form, which has no limit of 260 characters. */
wchar_t *ce_win_path(struct ce_arena *arena, const char *path);
/* Converts a path in that form, or in the usual one, back to ours. */
const char *ce_win_plain(struct ce_arena *arena, const wchar_t *path);

/* Fails with "cannot <action> <path>: <GetLastError's text>". */
void ce_win_error(struct ce_error *err, const char *action, const char *path);
#define ce_win_fail(...) (ce_win_error(__VA_ARGS__), ce_false())
/* Call this after a failure, with `tries` starting at 0. If a virus scanner or an indexer may be
 * the cause, it waits and returns true, and the call is worth another try. */
bool ce_win_wait_for_scanner(unsigned *tries);

/* Opens a file or a folder. On failure it returns INVALID_HANDLE_VALUE, with GetLastError set. */
HANDLE ce_win_open(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Closes the handle, which may be invalid, without changing GetLastError. Returns `ok`. */
bool ce_win_close(HANDLE handle, bool ok);
/* `path` decides whether the file counts as executable. */
bool ce_win_stat(HANDLE handle, const char *path, struct ce_stat *stat);
/* A mode or a time that is NULL stays as it is. */
bool ce_win_set_mode_and_time(HANDLE handle, const uint32_t *mode, const int64_t *modified);
int64_t ce_win_nanoseconds(int64_t file_time);
/* Gives the console back the code page that it had. */
void ce_win_restore_console(void);

#endif
