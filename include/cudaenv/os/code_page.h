/* What programs that do not use Unicode can see of a name on Windows. */
#ifndef CUDAENV_OS_CODE_PAGE_H
#define CUDAENV_OS_CODE_PAGE_H

#include "cudaenv/core/memory.h"

/* Tells whether the system's ANSI code page has every character of the text. Outside Windows, that
 * is always so. */
bool ce_os_fits_ansi_code_page(struct ce_arena *arena, const char *text);

#endif
