/* Converting text, paths and errors between Win32's forms and ours. */
#include "win32.h"

#include "cudaenv/core/text.h"

#include <wchar.h>

#define SCANNER_TRIES 12

wchar_t *ce_win_wide(struct ce_arena *arena, const char *text)
{
    int size = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    wchar_t *wide = CE_NEW(arena, wchar_t, (size_t)size + 1);
    MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, size);
    return wide;
}

char *ce_win_text(struct ce_arena *arena, const wchar_t *wide)
{
    int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
    char *text = ce_alloc(arena, (size_t)size + 1, 1);
    WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
    return text;
}

wchar_t *ce_win_path(struct ce_arena *arena, const char *path)
{
    const wchar_t *wide = ce_win_wide(arena, path);
    DWORD size = GetFullPathNameW(wide, 0, NULL, NULL);
    wchar_t *full = CE_NEW(arena, wchar_t, (size_t)size + 1);
    GetFullPathNameW(wide, size, full, NULL);
    const char *text = ce_win_text(arena, full), *share = ce_after(text, "\\\\");
    if (!size || (share && (*share == '?' || *share == '.')))
        return full;
    return ce_win_wide(arena,
                       ce_format(arena, "\\\\?\\%s%s", share ? "UNC\\" : "", share ? share : text));
}

const char *ce_win_plain(struct ce_arena *arena, const wchar_t *path)
{
    const char *text = ce_replace(arena, ce_win_text(arena, path), "\\", "/");
    const char *rest = ce_after(text, "//?/") ? text + 4 : ce_after(text, "/?\?/");
    if (rest && ce_after(rest, "UNC/"))
        return ce_format(arena, "/%s", rest + 3);
    return rest ? rest : text;
}

static enum ce_error_kind kind_of(DWORD code)
{
    switch (code) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_DELETE_PENDING:
        return CE_NOT_FOUND;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
    case ERROR_DIR_NOT_EMPTY:
        return CE_EXISTS;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT:
        return CE_DENIED;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return CE_NO_SPACE;
    case ERROR_NOT_SAME_DEVICE:
    case ERROR_TOO_MANY_LINKS:
    case ERROR_NOT_SUPPORTED:
    case ERROR_INVALID_FUNCTION:
    case ERROR_PRIVILEGE_NOT_HELD:
        return CE_UNSUPPORTED;
    default:
        return CE_FAILED;
    }
}

void ce_win_error(struct ce_error *err, const char *action, const char *path)
{
    DWORD code = GetLastError();
    struct ce_arena arena = {0};
    wchar_t cause[512] = L"";
    FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                       FORMAT_MESSAGE_MAX_WIDTH_MASK,
                   NULL, code, 0, cause, CE_COUNT(cause), NULL);
    ce_error_set(err, kind_of(code), "cannot %s %.1500s: %s (error %lu)", action, path,
                 ce_trim(&arena, ce_win_text(&arena, cause)), code);
    if (err->kind == CE_NO_SPACE)
        ce_error_set_hint(err, CE_DISK_FULL_HINT);
    if (code == ERROR_SHARING_VIOLATION)
        ce_error_set_hint(err, "close the program that is using it");
    ce_arena_free(&arena);
}

/* The waits add up to about six seconds. */
bool ce_win_wait_for_scanner(unsigned *tries)
{
    DWORD code = GetLastError();
    bool busy = code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION ||
                code == ERROR_LOCK_VIOLATION;
    if (!busy || *tries == SCANNER_TRIES)
        return false;
    Sleep(CE_MIN(10u << *tries, 1000));
    ++*tries;
    return true;
}

HANDLE ce_win_open(const char *path, DWORD access, DWORD disposition, DWORD flags)
{
    struct ce_arena arena = {0};
    HANDLE handle = CreateFileW(ce_win_path(&arena, path), access, CE_SHARE_ALL, NULL, disposition,
                                flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);
    DWORD code = GetLastError();
    ce_arena_free(&arena);
    SetLastError(code);
    return handle;
}

bool ce_win_close(HANDLE handle, bool ok)
{
    DWORD code = GetLastError();
    if (handle != INVALID_HANDLE_VALUE)
        CloseHandle(handle);
    SetLastError(code);
    return ok;
}
