/* Starting up, variables, standard folders, clocks, the console and loadable libraries. */
#include "cudaenv/core/text.h"
#include "win32.h"

#include <fcntl.h>
#include <io.h>
#include <shellapi.h>
#include <stdlib.h>
#include <wchar.h>

const char ce_os_list_separator = ';';

static struct ce_arena lasting;
static struct ce_strings own_variables;
static UINT console_page; /* as we found it; 0 without a console */

void ce_win_restore_console(void)
{
    if (console_page)
        SetConsoleOutputCP(console_page);
}

char **ce_os_start(char **arguments)
{
    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count),
            *block = GetEnvironmentStringsW();
    arguments = CE_NEW(&lasting, char *, (size_t)count + 1);
    for (int i = 0; i < count; i++)
        arguments[i] = ce_win_text(&lasting, wide[i]);
    for (const wchar_t *variable = block; variable && *variable; variable += wcslen(variable) + 1)
        CE_PUSH(&lasting, &own_variables, ce_win_text(&lasting, variable));
    LocalFree(wide);
    FreeEnvironmentStringsW(block);
    _setmode(_fileno(stdout), _O_BINARY);
    console_page = GetConsoleOutputCP();
    /* Whoever reads a pipe from us decodes it by the console's code page, so that must stay. */
    if (console_page && ce_os_stdout_is_terminal() && SetConsoleOutputCP(CP_UTF8))
        atexit(ce_win_restore_console);
    /* No library is ever loaded from the working directory. */
    SetDllDirectoryW(L"");
    return arguments;
}

const char *ce_os_for_cmd(struct ce_arena *arena, const char *text)
{
    /* GetOEMCP would give what our manifest asks for, not what cmd.exe has. */
    DWORD page = console_page;
    if (!page)
        GetLocaleInfoW(LOCALE_SYSTEM_DEFAULT, LOCALE_IDEFAULTCODEPAGE | LOCALE_RETURN_NUMBER,
                       (wchar_t *)&page, sizeof page / sizeof(wchar_t));
    const wchar_t *wide = ce_win_wide(arena, text);
    size_t room = 2 * strlen(text) + 1;
    char *encoded = ce_alloc(arena, room, 1);
    BOOL lossy = FALSE;
    if (page == CP_UTF8)
        return text;
    return WideCharToMultiByte(page, WC_NO_BEST_FIT_CHARS, wide, -1, encoded, (int)room, NULL,
                               &lossy) &&
                   !lossy
               ? encoded
               : NULL;
}

const char *ce_os_variable(const char *name)
{
    size_t size = strlen(name);
    CE_EACH (variable, &own_variables)
        if (_strnicmp(*variable, name, size) == 0 && (*variable)[size] == '=')
            return (*variable)[size + 1] ? *variable + size + 1 : NULL;
    return NULL;
}

struct ce_strings ce_os_environment(struct ce_arena *arena)
{
    struct ce_strings copy = {0};
    CE_EACH (variable, &own_variables)
        CE_PUSH(arena, &copy, *variable);
    return copy;
}

bool ce_os_current_folder(struct ce_arena *arena, const char **path, struct ce_error *err)
{
    DWORD size = GetCurrentDirectoryW(0, NULL);
    wchar_t *wide = CE_NEW(arena, wchar_t, (size_t)size + 1);
    if (!GetCurrentDirectoryW(size, wide))
        return ce_win_fail(err, "find", "the current folder");
    *path = ce_os_plain_path(arena, ce_win_plain(arena, wide));
    return true;
}

static const char *folder_in(struct ce_arena *arena, const char *variable)
{
    return ce_os_variable(variable) ? ce_os_plain_path(arena, ce_os_variable(variable)) : NULL;
}

const char *ce_os_data_folder(struct ce_arena *arena)
{
    return folder_in(arena, "LOCALAPPDATA");
}

const char *ce_os_cache_folder(struct ce_arena *arena)
{
    (void)arena;
    return NULL;
}

const char *ce_os_user_folder(struct ce_arena *arena)
{
    return folder_in(arena, "USERPROFILE");
}

const char *ce_os_temporary_folder(void)
{
    wchar_t folder[MAX_PATH + 2] = L".";
    GetTempPathW(CE_COUNT(folder), folder);
    return ce_win_plain(&lasting, folder);
}

const char *ce_os_host_name(struct ce_arena *arena)
{
    const char *name = ce_os_variable("COMPUTERNAME");
    return ce_copy(arena, name ? name : "");
}

const char *ce_os_platform(void)
{
    return "windows-x86_64";
}

const char *ce_os_glibc_version(void)
{
    return NULL;
}

unsigned ce_os_processors(void)
{
    return (unsigned)CE_MAX(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), 1);
}

/* This is the minute of the boot. Setting the time changes it, which costs only a check. */
const char *ce_os_boot_id(struct ce_arena *arena)
{
    int64_t booted = ce_os_now() / CE_SECOND - (int64_t)(GetTickCount64() / 1000);
    return ce_format(arena, "%u", (unsigned)(booted / 60));
}

int64_t ce_os_ticks(void)
{
    LARGE_INTEGER count, rate;
    QueryPerformanceCounter(&count);
    QueryPerformanceFrequency(&rate);
    return count.QuadPart / rate.QuadPart * CE_SECOND +
           count.QuadPart % rate.QuadPart * CE_SECOND / rate.QuadPart;
}

int64_t ce_os_now(void)
{
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return ce_win_nanoseconds((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime);
}

void ce_os_sleep(int64_t nanoseconds)
{
    Sleep((DWORD)(nanoseconds / 1000000 + 1));
}

unsigned ce_os_terminal_width(void)
{
    HANDLE console = GetStdHandle(STD_ERROR_HANDLE);
    CONSOLE_SCREEN_BUFFER_INFO screen;
    DWORD mode;
    bool redraws = GetConsoleMode(console, &mode) &&
                   SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) &&
                   GetConsoleScreenBufferInfo(console, &screen);
    return redraws ? (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1) : 0;
}

bool ce_os_stdout_is_terminal(void)
{
    DWORD mode;
    return GetConsoleMode(GetStdHandle(STD_OUTPUT_HANDLE), &mode);
}

bool ce_os_load(enum ce_library library, const struct ce_symbol *symbols, size_t count,
                struct ce_error *err)
{
    static const struct {
        const char *usual;
        const char *msys2;
    } names[] = {
        [CE_LIBRARY_ARCHIVE] = {"archive.dll", "libarchive-13.dll"},
        [CE_LIBRARY_CURL] = {"libcurl.dll", "libcurl-4.dll"},
        [CE_LIBRARY_EXPAT] = {"libexpat.dll", "libexpat-1.dll"},
        [CE_LIBRARY_PROTOBUF] = {"libprotobuf-c.dll", "libprotobuf-c-1.dll"},
        [CE_LIBRARY_CUDA_DRIVER] = {"nvcuda.dll", NULL},
    };
    const char *name = names[library].usual;
    HMODULE module = LoadLibraryA(name);
    if (!module && names[library].msys2)
        module = LoadLibraryA(names[library].msys2);
    if (!module)
        return ce_fail(err, CE_NOT_FOUND, "there is no %s, or none of a library that it needs",
                       name);
    for (size_t i = 0; i < count; i++) {
        FARPROC address = GetProcAddress(module, symbols[i].name);
        if (!address)
            return ce_fail(err, CE_FAILED, "%s lacks %s", name, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return true;
}

/* The user's persistent variables, in HKEY_CURRENT_USER\Environment. */

#define KEY L"Environment"
#define VALUE_LIMIT 32767

static bool check(LSTATUS code, const char *action, const char *name, struct ce_error *err)
{
    SetLastError((DWORD)code);
    return code == ERROR_SUCCESS || ce_win_fail(err, action, name);
}

bool ce_os_user_variables(struct ce_arena *arena, struct ce_strings *variables,
                          struct ce_error *err)
{
    HKEY key;
    DWORD count = 0, name_room = 0, value_room = 0;
    *variables = (struct ce_strings){0};
    LSTATUS code = RegOpenKeyExW(HKEY_CURRENT_USER, KEY, 0, KEY_READ, &key);
    if (code != ERROR_SUCCESS)
        return check(code, "read", "the user's variables", err);
    code = RegQueryInfoKeyW(key, NULL, NULL, NULL, NULL, NULL, NULL, &count, &name_room,
                            &value_room, NULL, NULL);
    for (DWORD i = 0; code == ERROR_SUCCESS && i < count; i++) {
        DWORD name_size = name_room + 1, value_size = value_room, type;
        wchar_t *name = CE_NEW(arena, wchar_t, name_size),
                *value = CE_NEW(arena, wchar_t, value_room / 2 + 2);
        code = RegEnumValueW(key, i, name, &name_size, NULL, &type, (BYTE *)value, &value_size);
        if (code == ERROR_SUCCESS && (type == REG_SZ || type == REG_EXPAND_SZ))
            CE_PUSH(arena, variables,
                    ce_format(arena, "%s=%s", ce_win_text(arena, name), ce_win_text(arena, value)));
    }
    RegCloseKey(key);
    return check(code, "read", "the user's variables", err);
}

/* A value keeps its type, so that the %NAME% in someone's PATH go on being expanded. */
bool ce_os_set_user_variable(const char *name, const char *value, struct ce_error *err)
{
    struct ce_arena arena = {0};
    const wchar_t *wide_name = ce_win_wide(&arena, name),
                  *wide = ce_win_wide(&arena, value ? value : "");
    DWORD type;
    LSTATUS code = ERROR_BUFFER_OVERFLOW;
    if (RegGetValueW(HKEY_CURRENT_USER, KEY, wide_name, RRF_RT_ANY | RRF_NOEXPAND, &type, NULL,
                     NULL) != ERROR_SUCCESS ||
        type != REG_EXPAND_SZ)
        type = REG_SZ;
    if (!value)
        code = RegDeleteKeyValueW(HKEY_CURRENT_USER, KEY, wide_name);
    else if (wcslen(wide) < VALUE_LIMIT)
        code = RegSetKeyValueW(HKEY_CURRENT_USER, KEY, wide_name, type, wide,
                               (DWORD)((wcslen(wide) + 1) * sizeof *wide));
    ce_arena_free(&arena);
    return (!value && code == ERROR_FILE_NOT_FOUND) ||
           check(code, "set the user's variable", name, err);
}

void ce_os_announce_user_variables(void)
{
    SendMessageTimeoutW(HWND_BROADCAST, WM_SETTINGCHANGE, 0, (LPARAM)KEY, SMTO_ABORTIFHUNG, 2000,
                        NULL);
}
