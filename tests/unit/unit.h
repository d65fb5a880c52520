/* Seeded property tests of the library. */
#ifndef CUDAENV_UNIT_UNIT_H
#define CUDAENV_UNIT_UNIT_H

#include "cudaenv/text.h"

#define ROUNDS 2000
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)

/* Registers a test that is run once for each seed. */
#define PROPERTY(name)                                                                             \
    static void name(struct ce_arena *arena);                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        add_property(#name, name);                                                                 \
    }                                                                                              \
    static void name(struct ce_arena *arena)

void add_property(const char *name, void (*body)(struct ce_arena *arena));
void expect(bool holds, const char *text, const char *file, int line);
unsigned random_below(unsigned limit);
const char *random_text(struct ce_arena *arena, const char *alphabet, unsigned longest);

#endif
