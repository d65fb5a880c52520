/* Shared by the Win32 files. */
#ifndef CUDAENV_OS_WIN32_WIN32_H
#define CUDAENV_OS_WIN32_WIN32_H

#include "cudaenv/os/os.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#define CE_SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)

wchar_t *ce_win_wide(struct ce_arena *arena, const char *text);
char *ce_win_text(struct ce_arena *arena, const wchar_t *wide);
/* In the "\\?\" form, which has no limit of 260 characters. */
wchar_t *ce_win_path(struct ce_arena *arena, const char *path);
/* From either form back to ours. */
const char *ce_win_plain(struct ce_arena *arena, const wchar_t *path);

/* Fails with "cannot <action> <path>: <GetLastError's text>". */
void ce_win_error(struct ce_error *err, const char *action, const char *path);
#define ce_win_fail(...) (ce_win_error(__VA_ARGS__), ce_false())
/* After a failure: whether a virus scanner or an indexer may be the cause, and it is worth another
 * try. Then it has waited. `tries` starts at 0. */
bool ce_win_wait_for_scanner(unsigned *tries);

/* INVALID_HANDLE_VALUE on failure, with GetLastError set. Opens folders too. */
HANDLE ce_win_open(const char *path, DWORD access, DWORD disposition, DWORD flags);
/* Keeps GetLastError, and returns `ok`. Takes an invalid handle. */
bool ce_win_close(HANDLE handle, bool ok);
/* `path` decides whether the file counts as executable. */
bool ce_win_stat(HANDLE handle, const char *path, struct ce_stat *stat);
/* NULL leaves that one as it is. */
bool ce_win_stamp(HANDLE handle, const uint32_t *mode, const int64_t *modified);
int64_t ce_win_nanoseconds(int64_t file_time);
/* Gives the console back the code page that it had. */
void ce_win_restore_console(void);

#endif
