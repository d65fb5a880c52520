#include "cudaenv/toolkit/platform.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"
#include "cudaenv/toolkit/version.h"

#include <pthread.h>

/* From this release of Jetson Linux on, which came with CUDA 13, Jetsons use the servers' toolkit.
 */
#define FIRST_JETSON_ON_SBSA 38

static const struct ce_platform platforms[] = {
    {"linux-x86_64", "targets/x86_64-linux", false},
    {"linux-sbsa", "targets/sbsa-linux", false},
    {"linux-aarch64", "targets/aarch64-linux", false},
    {"linux-ppc64le", NULL, false},
    {"windows-x86_64", "", true},
    {"windows-arm64", NULL, true},
};

const struct ce_platform *ce_platform_at(size_t index)
{
    return index < CE_COUNT(platforms) ? &platforms[index] : NULL;
}

const char *ce_platform_of_machine(const char *system, const char *tegra_release)
{
    const char *number = ce_after(tegra_release, "# R");
    bool own_toolkit = number && ce_version_prefix(number).part[0] < FIRST_JETSON_ON_SBSA;
    return ce_equal(system, "linux-sbsa") && own_toolkit ? "linux-aarch64" : system;
}

static const struct ce_platform *native;

static void find_native(void)
{
    struct ce_buf tegra = {0};
    struct ce_error ignored;
    if (ce_equal(ce_os_platform(), "linux-sbsa"))
        ce_read_range("/etc/nv_tegra_release", 0, 64, &tegra, &ignored);
    const char *name = ce_platform_of_machine(ce_os_platform(), ce_buf_text(&tegra));
    ce_buf_free(&tegra);
    native = platforms;
    while (!ce_equal(native->name, name))
        native++;
}

const struct ce_platform *ce_platform_native(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_native);
    return native;
}

bool ce_platform_find(const char *name, const struct ce_platform **platform, struct ce_error *err)
{
    struct ce_arena arena = {0};
    struct ce_strings names = {0};
    const char *wanted = name ? ce_lower(&arena, name) : ce_platform_native()->name;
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
