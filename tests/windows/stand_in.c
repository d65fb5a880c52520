/* Plays a Windows program, by the name that it is given.
 *
 * vswhere.exe prints the file beside it. nvcc.exe logs its call, and "compiles" by copying itself.
 * hold.exe keeps a file open for two seconds, as a virus scanner does. Under any other name it
 * prints its arguments, one on each line, and exits with their count. */
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

static void print(FILE *stream, const wchar_t *text)
{
    char bytes[4096] = "";
    WideCharToMultiByte(CP_UTF8, 0, text ? text : L"", -1, bytes, sizeof bytes, NULL, NULL);
    fprintf(stream, "%s\n", bytes);
}

static int vswhere(wchar_t *self)
{
    wmemcpy(self + wcslen(self) - 3, L"txt", 3);
    FILE *answer = _wfopen(self, L"rb");
    if (!answer || !wcsstr(GetCommandLineW(), L"-products *") ||
        !wcsstr(GetCommandLineW(), L"-utf8"))
        return 87;
    for (int c; (c = getc(answer)) != EOF;)
        putchar(c);
    return fclose(answer);
}

static int nvcc(const wchar_t *self, wchar_t **arguments)
{
    if (wcscmp(arguments[1], L"--list-gpu-code") == 0)
        return puts("sm_75\nsm_80\nsm_86\nsm_90") < 0;
    FILE *log = fopen("nvcc.log", "ab");
    print(log, _wgetenv(L"PATH"));
    print(log, _wgetenv(L"VCToolsVersion"));
    print(log, arguments[2]);
    return fclose(log) || !CopyFileW(self, arguments[2], FALSE);
}

static int hold(const wchar_t *path)
{
    HANDLE file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    puts("held");
    fflush(stdout);
    Sleep(2000);
    return file == INVALID_HANDLE_VALUE;
}

int wmain(int count, wchar_t **arguments)
{
    wchar_t self[1024];
    GetModuleFileNameW(NULL, self, 1024);
    if (wcsstr(self, L"vswhere.exe"))
        return vswhere(self);
    if (wcsstr(self, L"nvcc.exe") && count > 1)
        return nvcc(self, arguments);
    if (wcsstr(self, L"hold.exe") && count > 1)
        return hold(arguments[1]);
    for (int i = 1; i < count; i++)
        print(stdout, arguments[i]);
    return count - 1;
}
