#include "unit.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

static struct {
    const char *name;
    void (*body)(struct ce_arena *arena);
    unsigned rounds;
} tests[1024];
static size_t test_count;
static uint64_t state;
static size_t current;
static unsigned seed;

void add_test(const char *name, void (*body)(struct ce_arena *arena), unsigned rounds)
{
    assert(test_count < CE_COUNT(tests));
    tests[test_count].rounds = rounds;
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void fail(const char *text, const char *file, int line)
{
    printf("%s:%d: expected %s\n%s failed with seed %u\n", file, line, text, tests[current].name,
           seed);
    exit(1);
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
    for (current = 0; current < test_count; current++) {
        for (seed = 1; seed <= tests[current].rounds; seed++) {
            struct ce_arena arena = {0};
            state = seed;
            tests[current].body(&arena);
            ce_arena_free(&arena);
        }
    }
    printf("%zu passed\n", test_count);
    return 0;
}
