#include "cudaenv/os/code_page.h"

bool ce_os_fits_ansi_code_page(struct ce_arena *arena, const char *text)
{
    (void)arena, (void)text;
    return true;
}
