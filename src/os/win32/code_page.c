#include "cudaenv/os/code_page.h"

#include "win32.h"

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
