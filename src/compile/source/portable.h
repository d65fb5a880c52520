/* Portable device code holds nothing of its checkout, so cicc gives the same for it anywhere.
 *
 * __FILE__ becomes a relative name, while the host's pass keeps nvcc's. The two passes must still
 * agree on every constant, size and kernel. So the name stands in an expression that is no constant
 * and has no size, and the front end refuses code that needs either. The calls that ask for their
 * position become such expressions too. What the front end then writes shows whether any of them is
 * used in a way that the host could notice. */
#ifndef CUDAENV_COMPILE_SOURCE_PORTABLE_H
#define CUDAENV_COMPILE_SOURCE_PORTABLE_H

#include "preprocessed.h"

/* Writes the portable form of the pass in the file `from`. Where there is nothing to change, it
 * writes nothing, and `*portable` is the pass itself. */
bool ce_portable_write(struct ce_arena *arena, const struct ce_roots *roots,
                       const struct ce_preprocessed *pass, const char *from, const char *to,
                       const struct ce_preprocessed **portable, struct ce_error *err);

/* Says whether cicc's listing of the device code and its stub show that portable code means what
 * the pass did. No position may reach the device, and a file's name may only be printed. */
bool ce_portable_is_sound(const char *listing, const char *stub, bool is_relocatable);

/* Says whether a message quotes a line that was changed. */
bool ce_portable_shows_in(const char *message);

#endif
