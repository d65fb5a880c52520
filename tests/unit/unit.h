/* Unit tests of the library: examples, and seeded property tests. */
#ifndef CUDAENV_UNIT_UNIT_H
#define CUDAENV_UNIT_UNIT_H

#include "cudaenv/core/text.h"

#define ROUNDS 2000
#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __FILE__, __LINE__))

#define REGISTER(name, rounds)                                                                     \
    static void name(struct ce_arena *arena);                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        add_test(#name, name, rounds);                                                             \
    }                                                                                              \
    static void name(struct ce_arena *arena __attribute__((unused)))

/* A TEST runs once. A PROPERTY runs once for each seed, and draws its input with random_below. */
#define TEST(name) REGISTER(name, 1)
#define PROPERTY(name) REGISTER(name, ROUNDS)

void add_test(const char *name, void (*body)(struct ce_arena *arena), unsigned rounds);
/* Ends the run, and names the test and its seed. */
_Noreturn void fail(const char *text, const char *file, int line);
unsigned random_below(unsigned limit);
const char *random_text(struct ce_arena *arena, const char *alphabet, unsigned longest);

#endif
