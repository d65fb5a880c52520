#include "unit.h"

#include <stdio.h>

static struct {
    const char *name;
    void (*body)(struct ce_arena *arena);
} properties[64];
static size_t property_count;
static uint64_t state;
static bool broken;

void add_property(const char *name, void (*body)(struct ce_arena *arena))
{
    properties[property_count].name = name;
    properties[property_count++].body = body;
}

void expect(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
        printf("%s:%d: expected %s\n", file, line, text);
    broken |= !holds;
}

unsigned random_below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

const char *random_text(struct ce_arena *arena, const char *alphabet, unsigned longest)
{
    char *text = ce_alloc(arena, longest + 1, 1);
    for (unsigned size = random_below(longest + 1); size--;)
        text[size] = alphabet[random_below((unsigned)strlen(alphabet))];
    return text;
}

int main(void)
{
    size_t failed = 0;
    for (size_t i = 0; i < property_count; i++) {
        broken = false;
        for (unsigned seed = 1; seed <= ROUNDS && !broken; seed++) {
            struct ce_arena arena = {0};
            state = seed;
            properties[i].body(&arena);
            ce_arena_free(&arena);
            if (broken)
                printf("%s failed with seed %u\n", properties[i].name, seed);
        }
        failed += broken;
    }
    printf("%zu passed, %zu failed\n", property_count - failed, failed);
    return failed > 0;
}
