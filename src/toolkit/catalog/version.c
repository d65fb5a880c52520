#include "cudaenv/toolkit/version.h"

#include "cudaenv/core/text.h"

#include <assert.h>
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
