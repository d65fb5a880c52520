/* Follows a string through cicc's listing, which is the device code as plain C. The listing starts
 * each statement on a new line, puts every operand in parentheses, and has no space between a
 * function's name and its arguments. */
#ifndef CUDAENV_COMPILE_SOURCE_LISTING_H
#define CUDAENV_COMPILE_SOURCE_LISTING_H

#include <stdbool.h>

/* Says whether each string literal that follows this cast goes whole to printf or a failed assert,
 * and nowhere else. It may pass through the parameters of functions that the listing defines. */
bool ce_listing_only_prints(const char *listing, const char *cast, bool is_relocatable);

#endif
