#include "cudaenv/toolkit/platform.h"

#include "cudaenv/core/text.h"
#include "cudaenv/os/os.h"

static const struct ce_platform platforms[] = {
    {"linux-x86_64", "targets/x86_64-linux", false},
    {"linux-sbsa", "targets/sbsa-linux", false},
    {"linux-aarch64", NULL, false},
    {"linux-ppc64le", NULL, false},
    {"windows-x86_64", "", true},
    {"windows-arm64", NULL, true},
};

const struct ce_platform *ce_platform_at(size_t index)
{
    return index < CE_COUNT(platforms) ? &platforms[index] : NULL;
}

const struct ce_platform *ce_platform_native(void)
{
    const struct ce_platform *platform = platforms;
    while (!ce_equal(platform->name, ce_os_platform()))
        platform++;
    return platform;
}

bool ce_platform_find(const char *name, const struct ce_platform **platform, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_strings names = {0};
    const char *wanted = name ? ce_lower(&arena, name) : ce_os_platform();
    *platform = NULL;
    for (size_t i = 0; i < CE_COUNT(platforms); i++) {
        CE_PUSH(&arena, &names, platforms[i].name);
        if (ce_equal(platforms[i].name, wanted))
            *platform = &platforms[i];
    }
    if (!*platform) {
        ce_error_set(err, CE_USAGE, "there is no platform '%s'", wanted);
        ce_error_set_hint(err, "choose from %s", ce_join(&arena, &names, ", "));
    }
    ce_arena_free(&arena);
    return *platform != NULL;
}
