#include "unit.h"

#include <assert.h>
#include <stdio.h>

static struct {
    const char *name;
    void (*body)(struct ce_arena *arena);
    unsigned rounds;
} tests[1024];
static size_t test_count;
static uint64_t state;
static bool broken;

void add_test(const char *name, void (*body)(struct ce_arena *arena), unsigned rounds)
{
    assert(test_count < CE_COUNT(tests));
    tests[test_count].rounds = rounds;
    tests[test_count].name = name;
    tests[test_count++].body = body;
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
    for (size_t i = 0; i < test_count; i++) {
        broken = false;
        for (unsigned seed = 1; seed <= tests[i].rounds && !broken; seed++) {
            struct ce_arena arena = {0};
            state = seed;
            tests[i].body(&arena);
            ce_arena_free(&arena);
            if (broken)
                printf("%s failed with seed %u\n", tests[i].name, seed);
        }
        failed += broken;
    }
    printf("%zu passed, %zu failed\n", test_count - failed, failed);
    return failed > 0;
}
