/* Plays as much of cl.exe as the real nvcc.exe needs to make PTX and cubins.
 *
 * It "preprocesses" by printing the source as it is, so that must be plain CUDA without macros. It
 * does check that the header which nvcc forces in with -FI is in one of the -I folders.
 *
 * Where CLANG_CL names a Linux program, it hands its arguments to that instead. */
#include <fcntl.h>
#include <io.h>
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

static int has_header(int count, wchar_t **arguments, const wchar_t *header)
{
    for (int i = 1; i < count; i++) {
        wchar_t path[2048];
        if (wcsncmp(arguments[i], L"-I", 2) != 0)
            continue;
        swprintf(path, 2048, L"%ls/%ls", arguments[i] + 2, header);
        if (GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES)
            return 1;
    }
    return 0;
}

static int print_file(const wchar_t *path)
{
    FILE *source = _wfopen(path, L"r");
    if (!source)
        return 2;
    for (int c; (c = getc(source)) != EOF;)
        putchar(c);
    return fclose(source);
}

/* As cl.exe does, this takes the file to be in the ANSI code page unless it starts with a BOM. */
static wchar_t **read_response_file(const wchar_t *path, int *count)
{
    static char bytes[16384];
    static wchar_t text[16384] = L"cl ";
    FILE *file = _wfopen(path, L"rb");
    if (!file || !fread(bytes, 1, sizeof bytes - 2, file) || fclose(file))
        exit(2);
    if (memcmp(bytes, "\xFF\xFE", 2) == 0)
        memcpy(text + 3, bytes + 2, sizeof bytes - 2);
    else if (memcmp(bytes, "\xEF\xBB\xBF", 3) == 0)
        MultiByteToWideChar(CP_UTF8, 0, bytes + 3, -1, text + 3, 16380);
    else
        MultiByteToWideChar(CP_ACP, 0, bytes, -1, text + 3, 16380);
    text[wcscspn(text, L"\r\n")] = 0;
    return CommandLineToArgvW(text, count);
}

static void copy_file(const wchar_t *path, FILE *to)
{
    static char bytes[65536];
    FILE *file = _wfopen(path, L"rb");
    _setmode(_fileno(to), _O_BINARY);
    for (size_t size; file && (size = fread(bytes, 1, sizeof bytes, file));)
        fwrite(bytes, 1, size, to);
    if (!file || fclose(file) || _wremove(path))
        exit(2);
}

/* Wine starts a Linux program, but cannot wait for one. So that answers in files, whose names start
 * with its one argument, and it removes the file of that name when it has ended. */
static int relay(const wchar_t *program, int count, wchar_t **arguments)
{
    wchar_t name[64], path[128], line[2048];
    swprintf(name, 64, L"cl-%lu", GetCurrentProcessId());
    FILE *file = _wfopen(name, L"wb");
    for (int i = 1; file && i < count; i++)
        fwrite(arguments[i], sizeof(wchar_t), wcslen(arguments[i]) + 1, file);
    swprintf(line, 2048, L"\"%ls\" %ls", program, name);
    STARTUPINFOW start = {.cb = sizeof start};
    PROCESS_INFORMATION child;
    if (!file || fclose(file) ||
        !CreateProcessW(program, line, NULL, NULL, FALSE, 0, NULL, NULL, &start, &child))
        return 2;
    for (unsigned waited = 0; GetFileAttributesW(name) != INVALID_FILE_ATTRIBUTES; waited++) {
        if (waited == 30000)
            return 2;
        Sleep(10);
    }
    swprintf(path, 128, L"%ls.out", name);
    copy_file(path, stdout);
    swprintf(path, 128, L"%ls.err", name);
    copy_file(path, stderr);
    swprintf(path, 128, L"%ls.failed", name);
    return _wremove(path) == 0 ? 2 : 0;
}

int wmain(int count, wchar_t **arguments)
{
    if (count == 2 && arguments[1][0] == '@')
        arguments = read_response_file(arguments[1] + 1, &count);
    if (_wgetenv(L"CLANG_CL"))
        return relay(_wgetenv(L"CLANG_CL"), count, arguments);
    /* nvcc learns which compiler this is by preprocessing a .cpp file of its own. */
    if (wcsstr(arguments[count - 1], L".cpp"))
        return puts("__NV_CPLUSPLUS 199711L\n__NV_X86_64__\n__NV_MSC_VER 1944\n"
                    "__NV_MSVC_LANG 201703L\n__NV_MSC_FULL_VER 194435207") < 0;
    for (int i = 1; i + 1 < count; i++) {
        if (wcscmp(arguments[i], L"-FI") == 0 && !has_header(count, arguments, arguments[i + 1])) {
            fputs("cl.exe: cannot find the header of -FI\n", stderr);
            return 2;
        }
    }
    return print_file(arguments[count - 1]);
}
