/* The user's persistent variables, in HKEY_CURRENT_USER\Environment. */
#include "win32.h"

#include "cudaenv/core/text.h"

#include <wchar.h>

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
