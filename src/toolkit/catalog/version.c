#include "version.h"

#include "cudaenv/base/files.h"
#include "cudaenv/core/text.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static bool parse_parts(struct ce_arena *arena, const char *text, struct ce_version *version)
{
    struct ce_strings parts = ce_split(arena, text, '.');
    *version = (struct ce_version){0};
    CE_EACH (part, &parts) {
        uint64_t number;
        if (version->count == 3 || strlen(*part) > 3 || !ce_parse_u64(*part, &number))
            return false;
        version->part[version->count++] = (unsigned)number;
    }
    if (version->count == 1 && version->part[0] >= 100)
        *version = (struct ce_version){{version->part[0] / 10, version->part[0] % 10}, 2};
    return true;
}

bool ce_version_parse(const char *text, struct ce_version *version, struct ce_error *err)
{
    static const char *const prefixes[] = {"cuda-", "cuda", "cu", "v", ""};
    struct ce_arena arena = {0};
    const char *lower = ce_lower(&arena, ce_trim(&arena, text)), *digits = NULL;
    for (size_t i = 0; !digits; i++)
        digits = ce_after(lower, prefixes[i]);
    *version = (struct ce_version){0};
    bool ok = ce_equal(lower, "latest") || parse_parts(&arena, digits, version);
    ce_arena_free(&arena);
    if (ok)
        return true;
    ce_error_set(err, CE_USAGE, "'%.80s' is not a CUDA version", text);
    return ce_hint(err, "write it as 12.2, 12.2.2, 12, cu122 or latest");
}

bool ce_release_parse(const char *text, struct ce_version *release)
{
    struct ce_error ignored;
    return ce_version_parse(text, release, &ignored) && release->count == 3 &&
           ce_equal(ce_version_show(*release).text, text);
}

struct ce_version_text ce_version_show(struct ce_version version)
{
    struct ce_version_text shown = {"latest"};
    for (size_t i = 0, used = 0; i < version.count; i++)
        used += (size_t)snprintf(shown.text + used, sizeof shown.text - used, "%s%u", i ? "." : "",
                                 version.part[i]);
    return shown;
}

int ce_version_compare(struct ce_version a, struct ce_version b)
{
    for (size_t i = 0; i < 3; i++)
        if (a.part[i] != b.part[i])
            return a.part[i] < b.part[i] ? -1 : 1;
    return 0;
}

bool ce_version_before(struct ce_version version, unsigned major, unsigned minor)
{
    return ce_version_compare(version, (struct ce_version){{major, minor}, 2}) < 0;
}

struct ce_version ce_version_minor(struct ce_version release)
{
    return (struct ce_version){{release.part[0], release.part[1]}, 2};
}

bool ce_version_matches(struct ce_version wanted, struct ce_version release)
{
    return memcmp(wanted.part, release.part, wanted.count * sizeof wanted.part[0]) == 0;
}

struct ce_version ce_version_prefix(const char *text)
{
    struct ce_version version = {0};
    while (version.count < 3 && *text >= '0' && *text <= '9') {
        char *end;
        version.part[version.count++] = (unsigned)strtoul(text, &end, 10);
        text = *end == '.' ? end + 1 : "";
    }
    return version;
}

void ce_versions_add(struct ce_arena *arena, struct ce_versions *releases,
                     struct ce_version release)
{
    struct ce_version same;
    assert(release.count == 3);
    if (ce_versions_newest(releases, release, &same))
        return;
    CE_PUSH(arena, releases, release);
    size_t at = releases->count - 1;
    for (; at && ce_version_compare(releases->items[at - 1], release) > 0; at--)
        releases->items[at] = releases->items[at - 1];
    releases->items[at] = release;
}

bool ce_versions_newest(const struct ce_versions *releases, struct ce_version wanted,
                        struct ce_version *found)
{
    for (size_t i = releases->count; i--;) {
        if (ce_version_matches(wanted, releases->items[i])) {
            *found = releases->items[i];
            return true;
        }
    }
    return false;
}

const char *ce_versions_nearest(struct ce_arena *arena, const struct ce_versions *releases,
                                struct ce_version wanted)
{
    size_t above = 0;
    while (above < releases->count && ce_version_compare(releases->items[above], wanted) < 0)
        above++;
    struct ce_strings nearest = {0};
    for (size_t i = above ? above - 1 : 0; i <= above && i < releases->count; i++)
        CE_PUSH(arena, &nearest, ce_copy(arena, ce_version_show(releases->items[i]).text));
    return ce_join(arena, &nearest, " or ");
}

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
