/* The syntax of paths on Windows, and the names that it refuses. */
#include "cudaenv/core/text.h"
#include "win32.h"

#include <ctype.h>

const struct ce_os_traits ce_os_traits = {
    .windows_names = true, .kept_modes = 0200, .time_grain = 100};

static bool is_separator(char c)
{
    return c == '/' || c == '\\';
}

size_t ce_os_root_size(const char *path)
{
    if (isalpha((unsigned char)path[0]) && path[1] == ':')
        return is_separator(path[2]) ? 3 : 0;
    if (!is_separator(path[0]) || !is_separator(path[1]))
        return is_separator(path[0]);
    size_t size = 2;
    for (int names = 0; names < 2 && path[size]; names++) {
        size += strcspn(path + size, "/\\");
        size += path[size] != '\0';
    }
    return size;
}

const char *ce_os_plain_path(struct ce_arena *arena, const char *typed)
{
    /* As in file:///C:/folder. */
    typed += typed[0] == '/' && typed[1] && typed[2] == ':';
    char *path = ce_replace(arena, typed, "\\", "/");
    if (ce_os_root_size(path) == 3)
        path[0] = (char)toupper((unsigned char)path[0]);
    return path;
}

const char *ce_os_native_path(struct ce_arena *arena, const char *path)
{
    return ce_replace(arena, path, "/", "\\");
}

const char *ce_os_fold_name(struct ce_arena *arena, const char *name)
{
    wchar_t *wide = ce_win_wide(arena, name);
    return ce_win_text(arena, CharUpperW(wide));
}

static bool is_device(const char *name)
{
    static const char *const devices[] = {"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"};
    size_t size = strcspn(name, ".");
    while (size && name[size - 1] == ' ')
        size--;
    for (size_t i = 0; i < CE_COUNT(devices); i++)
        if (size == strlen(devices[i]) && _strnicmp(name, devices[i], size) == 0)
            return true;
    return size == 4 && (_strnicmp(name, "COM", 3) == 0 || _strnicmp(name, "LPT", 3) == 0) &&
           name[3] >= '1' && name[3] <= '9';
}

const char *ce_os_name_problem(const char *name)
{
    for (const char *c = name; *c; c++)
        if ((unsigned char)*c < ' ' || strchr("<>:\"\\|?*", *c))
            return "has a character that Windows forbids";
    if (ce_ends_with(name, ".") || ce_ends_with(name, " "))
        return "ends in a dot or a space, which Windows forbids";
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, -1, NULL, 0))
        return "is not UTF-8, which Windows needs";
    return is_device(name) ? "is the name of a device on Windows" : NULL;
}

/* GetACP would give the UTF-8 that our own manifest asks for, so this asks the system's locale. */
bool ce_os_fits_ansi_code_page(struct ce_arena *arena, const char *text)
{
    DWORD page = 0;
    BOOL lossy = FALSE;
    GetLocaleInfoW(LOCALE_SYSTEM_DEFAULT, LOCALE_IDEFAULTANSICODEPAGE | LOCALE_RETURN_NUMBER,
                   (wchar_t *)&page, sizeof page / sizeof(wchar_t));
    if (page == CP_ACP || page == CP_UTF8)
        return true;
    WideCharToMultiByte(page, WC_NO_BEST_FIT_CHARS, ce_win_wide(arena, text), -1, NULL, 0, NULL,
                        &lossy);
    return !lossy;
}
