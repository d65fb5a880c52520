/* Finds inline assembly that makes the assembler read a file, which no line marker shows. */
#ifndef CUDAENV_COMPILE_SOURCE_ASSEMBLY_H
#define CUDAENV_COMPILE_SOURCE_ASSEMBLY_H

#include "cudaenv/core/memory.h"

/* Starts zeroed, and is given the lines of code in order. */
struct ce_assembly_scanner {
    char recent[9]; /* These are the last characters of the string literals in a row. */
    bool reads_file;
};

/* Looks for .incbin and .include in any letter case, with escapes decoded and adjacent literals
 * joined. Any string counts, since a macro or a template can hand it to asm. */
void ce_assembly_scan(struct ce_assembly_scanner *scanner, const char *line);

#endif
