/* libFuzzer targets for our parsers. */
#ifndef CUDAENV_FUZZ_FUZZ_H
#define CUDAENV_FUZZ_FUZZ_H

#include "cudaenv/core/text.h"

#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())
/* Thirty-two bytes, to stand for a digest in a seed. */
#define D32 "0123456789abcdef0123456789abcdef"

#define UNUSED __attribute__((unused))
#define TARGET_PARAMETERS                                                                          \
    struct ce_arena *arena UNUSED, const char *data, size_t size UNUSED, struct ce_error *err UNUSED

/* Defines a target, whose input `data` is followed by a NUL. `seed` is a string literal that the
 * fuzzer starts from. */
#define TARGET(name, seed)                                                                         \
    static void fuzz_##name(TARGET_PARAMETERS);                                                    \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        add_target(#name, fuzz_##name, seed, sizeof(seed) - 1);                                    \
    }                                                                                              \
    static void fuzz_##name(TARGET_PARAMETERS)

void add_target(const char *name, void (*run)(TARGET_PARAMETERS), const char *seed,
                size_t seed_size);

#endif
