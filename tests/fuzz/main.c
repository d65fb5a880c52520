/* Runs the target that FUZZ_TARGET names, and writes its seed into the folder FUZZ_SEEDS. */
#include "fuzz.h"

#include "cudaenv/base/path.h"
#include "cudaenv/os/os.h"

static void (*chosen)(TARGET_PARAMETERS);

void add_target(const char *name, void (*run)(TARGET_PARAMETERS), const char *seed,
                size_t seed_size)
{
    const char *wanted = ce_os_variable("FUZZ_TARGET"), *seeds = ce_os_variable("FUZZ_SEEDS");
    if (!wanted || !seeds || !ce_equal(name, wanted))
        return;
    struct ce_arena arena = {0};
    struct ce_error err;
    REQUIRE(ce_os_output(ce_path_join(&arena, seeds, "seed"), false, seed, seed_size, &err));
    ce_arena_free(&arena);
    chosen = run;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ce_arena arena = {0};
    struct ce_error err;
    REQUIRE(chosen);
    chosen(&arena, memcpy(ce_alloc(&arena, size + 1, 1), data, size), size, &err);
    ce_arena_free(&arena);
    return 0;
}
